#include <algorithm>
#include <cmath>
#include <map>

#include "deploy/core/statistics.h"
#include "deploy/spatial/cells/cells.h"

namespace annflim {
namespace {

/// Of a nucleus, as fractions of its cell's area and of its cytoplasm's brightness.
constexpr Interval kAreaOfNucleus{0.03, 0.7};
constexpr double kMostBrightness = 0.75;

/// From each pixel of a region to the nearest on that region's edge. The image's own edge is none.
GreyImage depths_in(const LabelImage& regions) {
  GreyImage inside{regions.height, regions.width, std::vector<float>(regions.labels.size(), 1)};
  for (size_t pixel = 0; pixel < regions.labels.size(); ++pixel) {
    inside.for_each_neighbour(pixel, [&](size_t other) {
      if (regions.labels[other] != regions.labels[pixel] || regions.labels[pixel] == 0) inside.values[pixel] = 0;
    });
  }
  return distance_transform(std::move(inside));
}

}  // namespace

LabelImage find_nuclei_in(const LabelImage& regions, const GreyImage& photons) {
  LabelImage nuclei{regions.height, regions.width, std::vector<uint32_t>(regions.labels.size()), regions.names};
  std::map<uint32_t, std::vector<size_t>> members;
  Moments bright;
  for (size_t pixel = 0; pixel < regions.labels.size(); ++pixel) {
    if (regions.labels[pixel] == 0) continue;
    members[regions.labels[pixel]].push_back(pixel);
    bright.add(photons.values[pixel]);
  }
  if (!(bright.mean() > 0)) return nuclei;
  // Wide enough for a hundred photons, and against the cytoplasm's grain.
  const double side_px = std::sqrt(static_cast<double>(bright.count()) / static_cast<double>(members.size()));
  const double smoothing_px = std::clamp(std::sqrt(8 / bright.mean()), side_px / 25, side_px / 8);
  const GreyImage smooth = gaussian_blur(photons, smoothing_px);
  const GreyImage depths = depths_in(regions);

  GreyImage dark{regions.height, regions.width, std::vector<float>(regions.labels.size())};
  for (auto& [label, pixels] : members) {
    // A cell's edge is dim too.
    const auto is_inner = [&](size_t pixel) { return depths.values[pixel] >= std::max(1.5 * smoothing_px, 1.0); };
    std::vector<float> inner;
    for (const size_t pixel : pixels) {
      if (is_inner(pixel)) inner.push_back(smooth.values[pixel]);
    }
    const float threshold = inner.empty() ? 0 : otsu_threshold(inner);
    for (const size_t pixel : pixels) dark.values[pixel] = is_inner(pixel) && smooth.values[pixel] < threshold ? 1 : 0;
  }
  const std::vector<uint32_t> parts = connected_components(dark);
  for (const auto& [label, pixels] : members) {
    std::map<uint32_t, double> bulks;
    for (const size_t pixel : pixels) bulks[parts[pixel]] += parts[pixel] != 0 ? depths.values[pixel] : 0;
    const uint32_t largest = std::ranges::max_element(bulks, {}, [](const auto& part) { return part.second; })->first;
    std::array<Moments, 2> rest_and_own;
    for (const size_t pixel : pixels) rest_and_own.at(parts[pixel] == largest ? 1 : 0).add(photons.values[pixel]);
    const auto& [rest, own] = rest_and_own;
    if (largest == 0 ||
        !kAreaOfNucleus.contains(static_cast<double>(own.count()) / static_cast<double>(pixels.size())) ||
        !(own.mean() < kMostBrightness * rest.mean()))
      continue;
    for (const size_t pixel : pixels) nuclei.labels[pixel] = parts[pixel] == largest ? label : 0;
  }
  return nuclei;
}

}  // namespace annflim
