#include "deploy/study/region_sums.h"

#include <algorithm>

namespace annflim {

void RegionSums::add_plane(Source& source, size_t plane, IndexRange frames, const Maps& maps) {
  const PixelLabels labels = source.labels(plane);
  if (labels.regions() == nullptr) return;
  const LabelImage& image = *labels.regions_image;
  const auto add = [&](uint32_t label, size_t pixel, CountsView histogram) {
    if (label == 0 || (labels.mask() != nullptr && labels.mask()[pixel] == 0)) return;
    Region& region = by_label[label];
    if (region.decay.empty()) {
      require_memory(8.0 * static_cast<double>(by_label.size() * histogram.bins), "so many regions");
      region = {.name = image.name_of(label),
                .decay = std::vector<double>(histogram.bins),
                .maps = std::vector<Moments>(maps.outputs().size())};
    }
    histogram.visit([&](const auto* samples) {
      std::transform(samples, samples + histogram.bins, region.decay.begin(), region.decay.begin(),
                     std::plus<double>());
    });
    const size_t row = pixel / maps.width();
    region.x.add(static_cast<double>(pixel % maps.width()));
    region.y.add(static_cast<double>(row));
    region.z.add(static_cast<double>(source.planes()[plane]));
    for (size_t k = 0; k < region.maps.size(); ++k) region.maps[k].add(maps.value(maps.outputs()[k].quantity)[pixel]);
  };
  auto shared = image.shared.begin();
  source.cube(plane, frames).for_each_band([&](IndexRange rows, CountsView counts) {
    for (size_t index = 0, pixel = rows.begin * maps.width(); index < counts.pixels; ++index, ++pixel) {
      add(image.labels[pixel], pixel, counts.slice(index, 1));
      for (; shared != image.shared.end() && shared->first == pixel; ++shared)
        add(shared->second, pixel, counts.slice(index, 1));
    }
  });
}

void add_by_region(const LabelImage& regions, std::span<const float> map, std::map<uint32_t, Moments>& by_label) {
  for (size_t pixel = 0; pixel < map.size(); ++pixel) {
    if (regions.labels[pixel] != 0) by_label[regions.labels[pixel]].add(map[pixel]);
  }
  for (const auto& [pixel, label] : regions.shared) by_label[label].add(map[pixel]);
}

}  // namespace annflim
