#include "deploy/render/distribution_pictures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deploy/core/statistics.h"
#include "deploy/render/map_picture.h"
#include "deploy/render/plot.h"

namespace annflim {
namespace {

constexpr Interval kG{-0.1, 1.1};
constexpr Interval kS{-0.1, 0.7};
constexpr size_t kColumns = 240;
constexpr size_t kRows = 160;

/// Sized so that the semicircle is round.
struct PhasorFrame {
  Box box, area;

  explicit PhasorFrame(PhasorLayout layout) {
    const Plot titled{"title"};
    const Box margins = plot_area(titled, {}, layout.text_size);
    box = {10, 10, kColumns * layout.cell - margins.width, kRows * layout.cell - margins.height};
    area = plot_area(titled, box, layout.text_size);
  }
  double width() const { return std::floor(box.width) + 20; }
  double height() const { return std::floor(box.height) + 20; }
};

/// The cell of `cells` that a value falls in; `cells` for one outside, or NaN.
size_t cell_of(double value, Interval range, size_t cells) {
  return range.contains(value)
             ? std::min(static_cast<size_t>((value - range.low) / range.span() * static_cast<double>(cells)), cells - 1)
             : cells;
}

}  // namespace

Plot histogram_plot(const Maps& maps, Quantity quantity, Interval range) {
  const size_t cells = std::clamp<size_t>(std::lround(std::sqrt(Moments(maps.value(quantity)).count())), 10, 80);
  std::vector<double> pixels(cells + 1);
  for (const float value : maps.value(quantity)) pixels[cell_of(value, range, cells)] += std::isfinite(value) ? 1 : 0;
  Series steps{"", {{range.low, 0}}, {kSeriesColours[2], 2.5}};
  for (size_t cell = 0; cell < cells; ++cell) {
    for (const size_t edge : {cell, cell + 1})
      steps.points.push_back({range.at(static_cast<double>(edge) / static_cast<double>(cells)), pixels[cell]});
  }
  const std::string label = fmt::format("{}; {} pixels lie outside", axis_label(quantity), pixels.back());
  return {"", {label, false, range}, {"Pixels"}, {steps}};
}

Canvas draw_histogram(const Maps& maps, Quantity quantity, Interval range, const std::string& title) {
  Plot plot = histogram_plot(maps, quantity, range);
  plot.title = title;
  Canvas canvas(1000, 640);
  draw_plot(plot, {10, 10, 980, 620}, 20, canvas);
  return canvas;
}

Point PhasorLayout::phasor_at(Point share) const {
  const PhasorFrame frame(*this);
  return {kG.at((share.x * frame.width() - frame.area.left) / frame.area.width),
          kS.at((frame.area.bottom() - share.y * frame.height()) / frame.area.height)};
}

Canvas draw_phasor(const Maps& maps, double omega_per_ns, const std::string& title, PhasorLayout layout) {
  Series circle{"", {}, {kInk, 1.6}};
  for (int degrees = 0; degrees <= 180; degrees += 2) {
    circle.points.push_back(
        {(1 + std::cos(degrees * std::numbers::pi / 180)) / 2, std::sin(degrees * std::numbers::pi / 180) / 2});
  }
  const Plot plot{fmt::format("{}, at {:.4g} MHz", title, omega_per_ns * 500 / std::numbers::pi),
                  {"g", false, kG},
                  {"s", false, kS},
                  {circle}};
  const PhasorFrame frame(layout);
  const Box area = frame.area;
  Canvas canvas(static_cast<size_t>(frame.width()), static_cast<size_t>(frame.height()));

  std::vector<float> density(kRows * kColumns);
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    const size_t column = cell_of(maps.value(Quantity::kG)[pixel], kG, kColumns);
    const size_t row = cell_of(maps.value(Quantity::kS)[pixel], kS, kRows);
    if (column < kColumns && row < kRows) ++density[row * kColumns + column];
  }
  const float most = std::ranges::max(density);
  const ColourMap colours("ember");
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t column = 0; column < kColumns; ++column) {
      const float count = density[row * kColumns + column];
      if (count == 0) continue;
      canvas.fill({area.left + static_cast<double>(column) * layout.cell,
                   area.bottom() - static_cast<double>(row + 1) * layout.cell, layout.cell, layout.cell},
                  colours.at(0.92F * (1 - std::sqrt(count / most))));
    }
  }
  draw_plot(plot, frame.box, layout.text_size, canvas);
  for (const double tau_ns : {0.1, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
    const double g = 1 / (1 + std::pow(omega_per_ns * tau_ns, 2));
    if (g > 0.99 || g < 0.01) continue;
    const auto place = [&](double radius) {
      return Point{area.left + area.width * (0.5 + radius * (g - 0.5) - kG.low) / kG.span(),
                   area.bottom() - area.height * (radius * g * omega_per_ns * tau_ns - kS.low) / kS.span()};
    };
    canvas.dot(place(1), 4, kInk);
    canvas.text(place(1.09), fmt::format("{:g} ns", tau_ns), {0.8 * layout.text_size, TextStyle::Align::kMiddle});
  }
  return canvas;
}

}  // namespace annflim
