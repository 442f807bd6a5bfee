#include "deploy/study/region_sums.h"

#include <algorithm>

namespace annflim {

namespace {

using Regions = std::map<uint32_t, RegionSums::Region>;

void add_regions(Cube& cube, size_t plane, const LabelImage& image, const uint32_t* mask, const Maps& maps,
                 Regions& by_label) {
  const size_t bins = cube.info().bins;
  std::vector<const float*> values;
  for (const Output& output : maps.outputs()) values.push_back(maps.value(output.quantity).data());
  auto latest = by_label.end();
  const auto add_place = [&](uint32_t label, size_t pixel) -> double* {
    if (label == 0 || (mask != nullptr && mask[pixel] == 0)) return nullptr;
    if (latest == by_label.end() || latest->first != label) latest = by_label.try_emplace(label).first;
    RegionSums::Region& region = latest->second;
    if (region.decay.empty()) {
      require_memory(8.0 * static_cast<double>(by_label.size() * bins), "so many regions");
      region = {.name = image.name_of(label),
                .decay = std::vector<double>(bins),
                .maps = std::vector<Moments>(maps.outputs().size())};
    }

    const size_t row = pixel / maps.width();
    region.x.add(static_cast<double>(pixel % maps.width()));
    region.y.add(static_cast<double>(row));
    region.z.add(static_cast<double>(plane));
    for (size_t k = 0; k < region.maps.size(); ++k) region.maps[k].add(values[k][pixel]);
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

void add_regions(const Regions& added, size_t image, Regions& sums) {
  for (const auto& [label, own] : added) {
    const auto [place, is_new] = sums.try_emplace(label, own);
    RegionSums::Region& sum = place->second;
    if (is_new) {
      sum.first_image = image;
      continue;
    }
    std::ranges::transform(sum.decay, own.decay, sum.decay.begin(), std::plus());
    for (const auto axis : {&RegionSums::Region::x, &RegionSums::Region::y, &RegionSums::Region::z})
      (sum.*axis).add(own.*axis);
    for (size_t k = 0; k < sum.maps.size(); ++k) sum.maps[k].add(own.maps[k]);
    ++sum.images;
  }
}

}  // namespace

void RegionSums::add_plane(Source& source, size_t plane, IndexRange summed, const Maps& maps, bool takes_all) {
  PixelLabels labels = source.labels(plane, summed);
  if (!labels.regions_image && takes_all) {
    LabelImage all{maps.height(), maps.width(), std::vector<uint32_t>(maps.pixels()), {"all"}};
    std::ranges::transform(maps.status(), all.labels.begin(),
                           [](Status bits) { return (bits & status::kNoEstimate) == 0 ? 1U : 0U; });
    labels.regions_image = std::make_shared<LabelImage>(std::move(all));
  }
  if (!labels.regions_image) return;
  frames = summed.size();
  has_nuclei = labels.nuclei_image != nullptr;
  Cube& cube = source.cube(plane, summed);
  add_regions(cube, source.planes()[plane], *labels.regions_image, labels.mask(), maps, by_label);
  if (has_nuclei) add_regions(cube, source.planes()[plane], *labels.nuclei_image, labels.mask(), maps, nuclei);
}

void RegionSums::add_image(const RegionSums& other, size_t image) {
  frames = other.frames;
  has_nuclei = other.has_nuclei;
  add_regions(other.by_label, image, by_label);
  add_regions(other.nuclei, image, nuclei);
}

void add_by_region(const LabelImage& regions, std::span<const float> map, std::map<uint32_t, Moments>& by_label) {
  for (size_t pixel = 0; pixel < map.size(); ++pixel) {
    if (regions.labels[pixel] != 0) by_label[regions.labels[pixel]].add(map[pixel]);
  }
  for (const auto& [pixel, label] : regions.shared) by_label[label].add(map[pixel]);
}

}  // namespace annflim
