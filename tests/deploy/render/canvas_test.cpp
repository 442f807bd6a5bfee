#include "deploy/render/canvas.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

namespace annflim {
namespace {

constexpr Rgb kNoLight{0, 0, 0};

/// The area that black has covered of a white sheet of 200 x 100 dots, and its centre.
struct Inked {
  double area = 0;
  Point centre{0, 0};

  template <class Draw>
  explicit Inked(Draw draw) {
    Raster sheet(200, 100, {255, 255, 255});
    Canvas canvas(sheet);
    draw(canvas);
    for (size_t y = 0; y < sheet.height; ++y) {
      for (size_t x = 0; x < sheet.width; ++x) {
        const double ink = 1 - sheet.at(x, y).green / 255.0;
        area += ink;
        centre = {centre.x + ink * (static_cast<double>(x) + 0.5), centre.y + ink * (static_cast<double>(y) + 0.5)};
      }
    }
    centre = {centre.x / area, centre.y / area};
  }
};

TEST(Canvas, ShapesCoverTheirAreaAtTheirPlace) {
  const Inked box([](Canvas& canvas) { canvas.fill({10.25, 20.5, 30, 7.25}, kNoLight); });
  EXPECT_NEAR(box.area, 30 * 7.25, 0.5);
  EXPECT_NEAR(box.centre.x, 25.25, 0.02);
  EXPECT_NEAR(box.centre.y, 24.125, 0.02);

  const Inked dot([](Canvas& canvas) { canvas.dot({150.3, 70.6}, 20, kNoLight); });
  EXPECT_NEAR(dot.area / (std::numbers::pi * 400), 1, 0.01);
  EXPECT_NEAR(dot.centre.x, 150.3, 0.05);
  EXPECT_NEAR(dot.centre.y, 70.6, 0.05);

  EXPECT_NEAR(Inked([](Canvas& canvas) { canvas.segment({10, 10}, {90, 70}, {kNoLight, 3}); }).area, 300, 3);
  EXPECT_NEAR(Inked([](Canvas& canvas) { canvas.fill({0, 0, 10, 10}, {0, 0, 0, 51}); }).area, 20, 0.5);
}

TEST(Canvas, DashesGoOnAcrossTheCornersOfALine) {
  // Ten dashes of four widths, and their gaps of two and a half.
  std::vector<Point> points;
  for (int step = 0; step <= 26; ++step) points.push_back({10 + 5.0 * step, 50});
  const Inked dashes([&](Canvas& canvas) { canvas.line(points, {kNoLight, 2, true}); });
  EXPECT_NEAR(dashes.area, 10 * 8 * 2, 1);
  EXPECT_NEAR(dashes.centre.x, 10 + 125 / 2.0, 0.1);
}

TEST(Canvas, TakesLinesOfAnyLengthAndCutsOffWhatIsOutside) {
  std::vector<Point> zigzag;
  for (int step = 0; step <= 40'000; ++step) zigzag.push_back({step / 200.0, step % 2 == 0 ? 40.0 : 60.0});
  // A band of 20 dots, with the joins' half width on either side.
  EXPECT_NEAR(Inked([&](Canvas& canvas) { canvas.line(zigzag, {kNoLight, 2}); }).area, 200 * 22, 50);
  EXPECT_NEAR(Inked([](Canvas& canvas) { canvas.fill({-1e9, -1e9, 1e9 + 10, 2e9}, kNoLight); }).area, 1000, 0.5);
  EXPECT_EQ(Inked([](Canvas& canvas) { canvas.segment({5, 5}, {5, 5}); }).area, 0);
}

TEST(Canvas, TextIsCentredOnItsPointEitherWayUp) {
  // Open Sans has digits of 1,171 units in an em of 2,048.
  EXPECT_NEAR(text_width("808", 20), 3 * 20 * 1171 / 2048.0, 0.01);
  for (const bool upward : {false, true}) {
    const Inked text(
        [&](Canvas& canvas) { canvas.text({100, 50}, "808", {20, TextStyle::Align::kMiddle, kNoLight, upward}); });
    EXPECT_NEAR(text.centre.x, 100, 0.5);
    EXPECT_NEAR(text.centre.y, 50, 0.5);
  }
}

}  // namespace
}  // namespace annflim
