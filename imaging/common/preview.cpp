#include "imaging/common/preview.h"

#include <fmt/format.h>

#include <algorithm>

#include "deploy/render/canvas.h"

namespace annflim::imaging {

Raster draw_preview(std::span<const Panel> panels) {
  constexpr size_t kSide = 640;
  constexpr size_t kMargin = 16;
  constexpr size_t kColumns = 2;
  constexpr size_t kRowHeight = kSide + 4 * kMargin;
  Raster raster(std::min(panels.size(), kColumns) * (kSide + kMargin) + kMargin,
                (panels.size() + 1) / kColumns * kRowHeight + kMargin);
  Canvas canvas(raster);
  const ColourMap grey("grey");
  for (size_t index = 0; index < panels.size(); ++index) {
    const Volume& volume = *panels[index].volume;
    const Extent extent = volume.extent;
    std::vector<float> brightest(volume.plane(0).begin(), volume.plane(0).end());
    for (size_t z = 1; z < extent.depth; ++z)
      std::ranges::transform(brightest, volume.plane(z), brightest.begin(), std::ranges::max);
    const auto [low, high] = std::ranges::minmax(brightest);

    const size_t left = kMargin + index % kColumns * (kSide + kMargin);
    const size_t top = 3 * kMargin + index / kColumns * kRowHeight;
    const size_t side = std::max(extent.height, extent.width);
    for (size_t y = 0; y < extent.height * kSide / side; ++y) {
      for (size_t x = 0; x < extent.width * kSide / side; ++x) {
        // The brightest of the pixels under a dot, so that no point is lost.
        float value = low;
        for (size_t row = y * side / kSide; row < std::max((y + 1) * side / kSide, y * side / kSide + 1); ++row) {
          const float* line = &brightest[row * extent.width];
          value = std::max(value, *std::max_element(line + x * side / kSide,
                                                    line + std::max((x + 1) * side / kSide, x * side / kSide + 1)));
        }
        raster.at(left + x, top + y) = grey.at(high > low ? (value - low) / (high - low) : 0);
      }
    }
    canvas.text({static_cast<double>(left), static_cast<double>(top - kMargin)},
                fmt::format("{}{}: {:.5g} to {:.5g}", panels[index].title, extent.depth > 1 ? ", maximum along z" : "",
                            low, high),
                {18});
  }
  return raster;
}

}  // namespace annflim::imaging
