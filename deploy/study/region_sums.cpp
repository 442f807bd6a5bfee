#include "deploy/study/region_sums.h"

#include <algorithm>

namespace annflim {

void RegionSums::add_plane(Source& source, size_t plane, IndexRange frames, const Maps& maps) {
  const PixelLabels labels = source.labels(plane);
  if (labels.regions() == nullptr) return;
  const LabelImage& image = *labels.regions_image;
  Cube& cube = source.cube(plane, frames);
  const size_t bins = cube.info().bins;
  const auto add_place = [&](uint32_t label, size_t pixel) -> double* {
    if (label == 0 || (labels.mask() != nullptr && labels.mask()[pixel] == 0)) return nullptr;
    Region& region = by_label[label];
    if (region.decay.empty()) {
      require_memory(8.0 * static_cast<double>(by_label.size() * bins), "so many regions");
      region = {.name = image.name_of(label),
                .decay = std::vector<double>(bins),
                .maps = std::vector<Moments>(maps.outputs().size())};
    }

    const size_t row = pixel / maps.width();
    region.x.add(static_cast<double>(pixel % maps.width()));
    region.y.add(static_cast<double>(row));
    region.z.add(static_cast<double>(source.planes()[plane]));
    for (size_t k = 0; k < region.maps.size(); ++k) region.maps[k].add(maps.value(maps.outputs()[k].quantity)[pixel]);
    return region.decay.data();
  };
  auto shared = image.shared.begin();
  // Of all regions that the pixel is in.
  const auto add_to_decays = [&](size_t pixel, const auto& add) {
    if (double* decay = add_place(image.labels[pixel], pixel)) add(decay);
    for (; shared != image.shared.end() && shared->first == pixel; ++shared) {
      if (double* decay = add_place(shared->second, pixel)) add(decay);
    }
  };
  if (!cube.lists_photons()) {
    return cube.for_each_band([&](IndexRange rows, CountsView counts) {
      for (size_t index = 0; index < counts.pixels; ++index) {
        add_to_decays(rows.begin * maps.width() + index, [&](double* decay) {
          counts.slice(index, 1).visit(
              [&](const auto* own) { std::transform(own, own + bins, decay, decay, std::plus<double>()); });
        });
      }
    });
  }
  std::vector<std::vector<double*>> decays(maps.width());
  cube.for_each_listed_band([&, code = PhotonCode(bins)](IndexRange rows, PhotonRows photons) {
    for (size_t y = rows.begin; y < rows.end; ++y) {
      for (size_t x = 0; x < decays.size(); ++x) {
        decays[x].clear();
        add_to_decays(y * maps.width() + x, [&](double* decay) { decays[x].push_back(decay); });
      }
      for (const Photon photon : photons[y - rows.begin]) {
        for (double* decay : decays[code.x_of(photon)]) ++decay[code.bin_of(photon)];
      }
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
