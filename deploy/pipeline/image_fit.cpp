#include "deploy/pipeline/image_fit.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "deploy/core/status.h"
#include "deploy/engine/deviance_map.h"
#include "deploy/engine/fret.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

bool is_global(const AnalysisPlan& plan) { return plan.method == "global"; }

/// Numbers the groups of a global fit from 1, and clears the pixels that are in none.
std::vector<uint32_t> group_pixels(const Maps& maps, const uint32_t* regions, size_t segment_pixels) {
  std::vector<uint32_t> groups(maps.pixels());
  std::map<size_t, uint32_t> numbers;
  for (size_t pixel = 0, kept = 0; pixel < maps.pixels(); ++pixel) {
    if (const uint8_t reason = maps.status()[pixel]; reason != 0) {
      maps.view().clear(pixel, reason);
      continue;
    }
    const size_t key = regions != nullptr ? regions[pixel] : segment_pixels > 0 ? kept++ / segment_pixels : 0;
    groups[pixel] = numbers.try_emplace(key, numbers.size() + 1).first->second;
  }
  return groups;
}

/// Runs `work` on each band. It fills the maps, and sums the unbinned counts of the pixels that it keeps.
template <class Work>
KeptPixels walk(Cube& cube, std::vector<Output> outputs, size_t bin_radius, size_t band_pixels, ThreadPool& pool,
                Work work) {
  const CubeInfo& info = cube.info();
  KeptPixels kept{Maps(std::move(outputs), info.height, info.width), std::vector<double>(info.bins)};
  for_each_band(
      cube, bin_radius, pool, [&](const Band& band) { work(band, kept.maps.view(), kept.decay); }, band_pixels);
  return kept;
}

PixelSelection selection_from(size_t first_pixel, const PixelSettings& pixels, const uint32_t* mask) {
  return {pixels.min_photons, mask != nullptr ? mask + first_pixel : nullptr};
}

size_t count_kept(const Maps& maps) {
  return std::ranges::count_if(maps.status(), [](uint8_t bits) { return (bits & status::kNoEstimate) == 0; });
}

}  // namespace

PlanRunner::PlanRunner(const AnalysisPlan& plan, const Settings& settings, PixelLabels labels, ThreadPool& pool)
    : plan_(plan),
      settings_(settings),
      labels_(labels),
      pool_(pool),
      fitter_(*plan.estimator, plan.instrument.window, pool) {}

void PlanRunner::fit_band(size_t first_pixel, CountsView counts, const MapsView& maps, Pooling pooling) {
  const PixelSelection selection = selection_from(first_pixel, settings_.pixels, labels_.mask);
  if (is_global(plan_)) {
    select_pixels(counts, plan_.instrument.window, selection, maps.from(first_pixel));
    for (size_t pixel = first_pixel; labels_.regions != nullptr && pixel < first_pixel + counts.pixels; ++pixel) {
      if (labels_.regions[pixel] == 0) maps.status[pixel] = status::kMasked;
    }
  } else if (!plan_.gpu || !plan_.gpu->fit(counts, selection, maps.from(first_pixel), &pool_)) {
    return fitter_.fit(counts, selection, maps.from(first_pixel), pooling);
  }
  if (pooling.decay != nullptr)
    add_pixels(pooling.unbinned, maps.status + first_pixel, status::kNoEstimate, pool_, *pooling.decay);
}

void PlanRunner::finish(const BandWalk& walk, const Maps& maps) {
  if (is_global(plan_)) {
    const SharedPass on_gpu = [&](const SharedLifetimes& shared, CountsView counts, const MapsView& packed) {
      return plan_.gpu->fit_shared(shared, counts, packed, pool_);
    };
    fit_globally(dynamic_cast<const DecayFitter&>(*plan_.estimator), walk,
                 group_pixels(maps, labels_.regions, settings_.method.segment_pixels),
                 std::pow(2 * settings_.pixels.bin_radius + 1, 2), maps.view(), pool_,
                 plan_.gpu ? on_gpu : SharedPass());
  }
  if (plan_.maps_deviance) {
    walk([&](size_t first, CountsView counts) {
      add_deviance(plan_.instrument, plan_.bounds, counts, maps.view().from(first), pool_);
    });
  }
  if (plan_.donor_tau_ns) add_fret_efficiency(*plan_.donor_tau_ns, maps.pixels(), maps.view());
}

KeptPixels keep_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const uint32_t* mask,
                       ThreadPool& pool) {
  return walk(
      cube, {}, pixels.bin_radius, 0, pool, [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
        select_pixels(band.binned, window, selection_from(band.first_pixel, pixels, mask), maps.from(band.first_pixel));
        add_pixels(band.raw, maps.status + band.first_pixel, status::kNoEstimate, pool, decay);
      });
}

ImageFit fit_image(Cube& cube, const AnalysisPlan& plan, const Settings& settings, PixelLabels labels, ThreadPool& pool,
                   const Progress& progress) {
  const auto finished = [&](Maps maps, std::vector<double> decay, size_t pixels) {
    PooledFit pooled = fit_pooled(plan.instrument, decay, plan.pooled_bounds);
    return ImageFit{std::move(maps), std::move(decay), pixels, std::move(pooled)};
  };
  if (settings.pixels.pool) {
    KeptPixels kept = keep_pixels(cube, plan.instrument.window, settings.pixels, labels.mask, pool);
    const std::vector<float> sum(kept.decay.begin(), kept.decay.end());
    Maps maps(plan.outputs(), 1, 1);
    PlanRunner runner(plan, settings, {}, pool);
    runner.fit_band(0, CountsView::of(sum, sum.size()), maps.view());
    runner.finish([&](const auto& visit) { visit(0, CountsView::of(sum, sum.size())); }, maps);
    return finished(std::move(maps), std::move(kept.decay), count_kept(kept.maps));
  }

  const size_t radius = settings.pixels.bin_radius;
  PlanRunner runner(plan, settings, labels, pool);
  // Not by the number of threads, which must not change a result.
  const size_t band_pixels = plan.gpu ? size_t{1} << 18U : 32 * plan.estimator->tile_pixels();
  KeptPixels kept = walk(
      cube, plan.outputs(), radius, band_pixels, pool,
      [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
        runner.fit_band(band.first_pixel, band.binned, maps, {band.raw, &decay});
        if (progress)
          progress(static_cast<double>(band.first_pixel + band.raw.pixels) / static_cast<double>(cube.info().pixels()));
      });
  runner.finish(
      [&](const auto& visit) {
        for_each_band(cube, radius, pool, [&](const Band& band) { visit(band.first_pixel, band.binned); }, band_pixels);
      },
      kept.maps);
  const size_t pixels = count_kept(kept.maps);
  return finished(std::move(kept.maps), std::move(kept.decay), pixels);
}

}  // namespace annflim
