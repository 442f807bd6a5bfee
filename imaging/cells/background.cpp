#include "imaging/cells/background.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/statistics.h"

namespace annflim::imaging {

Volume median_frame(const Volume& frames) {
  const Extent extent = frames.extent;
  Volume median{{1, extent.height, extent.width}};
  std::vector<float> values(extent.depth);
  for (size_t pixel = 0; pixel < extent.plane(); ++pixel) {
    for (size_t frame = 0; frame < extent.depth; ++frame) values[frame] = frames.plane(frame)[pixel];
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    median.values[pixel] = *middle;
  }
  return median;
}

float usual_threshold(const Volume& frames, const Volume& background) {
  std::vector<float> gaps(frames.values.size());
  for (size_t index = 0; index < gaps.size(); ++index)
    gaps[index] = std::abs(frames.values[index] - background.values[index % background.values.size()]);
  // Cells cover few pixels. A high quantile is less coarse than the median where the values are whole numbers.
  const double sigma = quantile(std::span<const float>(gaps), 0.8) / 1.2816;
  return static_cast<float>(
      std::max(2.5 * sigma, 0.015 * std::abs(quantile(std::span<const float>(background.values), 0.5))));
}

}  // namespace annflim::imaging
