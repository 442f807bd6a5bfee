#include "deploy/spatial/adaptive/reduced_image.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "deploy/core/huge_pages.h"
#include "deploy/core/status.h"
#include "deploy/maths/tables.h"
#include "deploy/spatial/adaptive/photon_image.h"
#include "deploy/spatial/band_reader.h"
#include "deploy/spatial/photon_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/spatial/adaptive/reduced_image.cpp"

#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"
namespace {
#include "deploy/core/projection-inl.h"

constexpr size_t kDelays = DelaySums::kDelays;

/// Two histograms at a time share the loads of the weights, and hide the latency of the sums.
template <class Sample>
void sum_delays(const Reduction& reduction, const Sample* counts, size_t pixels, size_t stride, DelaySums* sums) {
  const size_t bins = reduction.window.size();
  const float* weights = reduction.delays.data();
  for (size_t first = 0; first < pixels; first += 2) {
    const std::array pair{first, std::min(first + 1, pixels - 1)};
    Lane totals[2][1 + kDelays]{{0, 0, 0, 0}, {0, 0, 0, 0}};
    const auto add = [&](size_t bin, size_t count) HWY_ATTR {
      HWY_UNROLL(2)
      for (size_t index = 0; index < pair.size(); ++index) {
        const Lane own = load_first(counts + pair[index] * stride + reduction.window.begin + bin, count);
        totals[index][0] += own;
        for (size_t k = 0; k < kDelays; ++k)
          totals[index][1 + k] = mul_add(own, load_first(weights + k * bins + bin, count), totals[index][1 + k]);
      }
    };
    for (size_t bin = 0; bin + kLanes <= bins; bin += kLanes) add(bin, kLanes);
    if (const size_t left = bins % kLanes; left > 0) add(bins - left, left);
    HWY_UNROLL(2)
    for (size_t index = 0; index < pair.size(); ++index) {
      const auto total = [&](size_t k) HWY_ATTR { return hn::ReduceSum(Floats(), totals[index][k].raw); };
      sums[pair[index]] = {total(0), {total(1), total(2), total(3)}};
    }
  }
}

}  // namespace

void reduce_tile(const Reduction& reduction, CountsView tile, DelaySums* delays, float* sums, Buffer& memory) {
  const auto delays_of = [&](size_t first, size_t count) {
    const void* counts = tile.slice(first, count).data;
    tile.type == SampleType::kUint16
        ? sum_delays(reduction, static_cast<const uint16_t*>(counts), count, tile.bins, delays + first)
        : sum_delays(reduction, static_cast<const float*>(counts), count, tile.bins, delays + first);
  };
  if (reduction.projection == nullptr) return delays_of(0, tile.pixels);
  Scratch scratch(memory, reduction.projection->scratch_bytes());
  Projector projector(*reduction.projection, scratch);
  for (size_t first = 0; first < tile.pixels; first += kBlock, sums += kBlock * Projection::kColumns) {
    const size_t count = std::min(kBlock, tile.pixels - first);
    delays_of(first, count);
    float photons[kBlock];
    for (size_t pixel = 0; pixel < count; ++pixel) photons[pixel] = delays[first + pixel].photons;
    projector.set_photons(photons, count);
    projector.project_by_pixel(tile.slice(first, count), sums);
    for (size_t pixel = 0; pixel < count; ++pixel)
      sums[pixel * Projection::kColumns + Projection::kPhotonColumn] = photons[pixel];
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

static_assert(Projection::kColumns == NeighbourJob::kColumns);
HWY_EXPORT(reduce_tile);

namespace {

/// In doubles, so that the order of the photons does not matter.
void sum_delays_of_photons(Cube& cube, const Reduction& reduction, ThreadPool& pool, DelaySums* delays) {
  using Sums = std::array<double, 1 + DelaySums::kDelays>;
  const CubeInfo& info = cube.info();
  const size_t bins = reduction.window.size();
  std::vector<Sums> weights(info.bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    weights[reduction.window.begin + bin] = {1, reduction.delays[bin], reduction.delays[bins + bin],
                                             reduction.delays[2 * bins + bin]};
  }
  cube.for_each_listed_band([&](IndexRange rows, PhotonRows photons) {
    pool.parallel_for(rows.size(), [&](size_t row, size_t /*worker*/) {
      const PhotonCode code(info.bins);
      std::vector<Sums> sums(info.width);
      scatter(photons[row], std::identity(), [code, of_bin = weights.data(), of_column = sums.data()](Photon photon) {
        const Sums weight = of_bin[code.bin_of(photon)];
        Sums& own = of_column[code.x_of(photon)];
        for (size_t k = 0; k < own.size(); ++k) own[k] += weight[k];
      });
      std::ranges::transform(sums, delays + (rows.begin + row) * info.width, [](const Sums& own) {
        const auto at = [&](size_t k) { return static_cast<float>(own[k]); };
        return DelaySums{at(0), {at(1), at(2), at(3)}};
      });
    });
  });
}

}  // namespace

Reduction::Reduction(std::span<const double> decay, IndexRange bins, const Projection* sums)
    : window(bins), delays(delay_weights(decay.subspan(bins.begin, bins.size()))), projection(sums) {}

ReducedImage::ReducedImage(Cube& cube, PixelLabels pixel_labels, const Reduction& reduction, ThreadPool& pool)
    : labels(std::move(pixel_labels)) {
  const CubeInfo& info = cube.info();
  photons = {info.height, info.width, std::vector<DelaySums>(info.pixels()), zones_of(labels, info.height, info.width)};
  if (reduction.projection != nullptr) {
    sums = storage_.reserve<float>(info.pixels() * Projection::kColumns);
    prefer_huge_pages(sums, info.pixels() * Projection::kColumns * sizeof(float));
  }
  if (cube.lists_photons()) {
    sum_delays_of_photons(cube, reduction, pool, photons.sums.data());
    if (reduction.projection == nullptr) return;
    for_each_band_of_sums(cube, *reduction.projection, 0, pool, [&](size_t first_pixel, CountsView band) {
      pool.parallel_for(band.pixels / info.width, [&](size_t row, size_t /*worker*/) {
        const std::span bytes = band.slice(row * info.width, info.width).bytes();
        std::memcpy(sums + (first_pixel + row * info.width) * Projection::kColumns, bytes.data(), bytes.size());
      });
    });
    return;
  }
  std::vector<Buffer> memory(pool.threads());
  for_each_band(cube, 0, pool, [&](const Band& band) {
    constexpr size_t kTile = Projection::kTilePixels;
    pool.parallel_for(divide_up(band.raw.pixels, kTile), [&](size_t tile, size_t worker) {
      const size_t pixel = band.first_pixel + tile * kTile;
      HWY_DYNAMIC_DISPATCH(reduce_tile)(
          reduction, band.raw.slice(tile * kTile, std::min(kTile, band.raw.pixels - tile * kTile)),
          &photons.sums[pixel], sums != nullptr ? sums + pixel * Projection::kColumns : nullptr, memory[worker]);
    });
  });
}

}  // namespace annflim
#endif
