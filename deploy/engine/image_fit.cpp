#include "deploy/engine/image_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/engine/adaptive/adaptive_fit.h"
#include "deploy/engine/empty_background.h"
#include "deploy/engine/pixel_flags.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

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

}  // namespace

size_t count_kept(const Maps& maps) {
  return std::ranges::count_if(maps.status(), [](uint8_t bits) { return (bits & status::kNoEstimate) == 0; });
}

void finish_fit(const Plan& plan, ImageJob& job, const BandWalk& bands, const Maps& maps) {
  plan.estimator->finish(job, bands, maps);
  for (size_t pixel = 0; plan.estimated_components > 0 && pixel < maps.pixels(); ++pixel)
    take_fewer_components(maps.view(), plan.estimated_components, pixel, maps.view());
  for (const DerivedMap* map : plan.derived) map->fill(plan, bands, maps, job.pool);
}

ImageJob job_for(const Plan& plan, PixelLabels labels, ThreadPool& pool) {
  return {plan.pixels, std::move(labels), pool, PixelFitter(plan.estimator->per_pixel(), plan.instrument.window, pool),
          std::pow(2 * plan.pixels.bin_radius + 1, 2)};
}

void fit_counts(CountsView counts, const Plan& plan, ImageJob& job, const Maps& maps) {
  plan.estimator->fit_band(job, 0, counts, maps.view(), {});
  finish_fit(plan, job, [&](const auto& visit) { visit(0, counts); }, maps);
}

KeptPixels keep_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                       ThreadPool& pool) {
  if (pixels.bins_adaptively) return keep_binned_pixels(cube, window, pixels, labels, pool);
  const uint32_t* mask = labels.mask();
  return walk(
      cube, {}, pixels.bin_radius, 0, pool, [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
        select_pixels(band.binned, window, {pixels.min_photons, mask != nullptr ? mask + band.first_pixel : nullptr},
                      maps.from(band.first_pixel));
        add_pixels(band.raw, maps.status + band.first_pixel, status::kNoEstimate, pool, decay);
      });
}

Result fit_image(Cube& cube, const Plan& plan, const PixelLabels& labels, ThreadPool& pool, const Progress& progress) {
  Buffer prepared;
  if (plan.pixels.pool) {
    KeptPixels kept = keep_pixels(cube, plan.instrument.window, plan.pixels, labels, pool);
    const size_t pixels = count_kept(kept.maps);
    const std::vector<float> sum(kept.decay.begin(), kept.decay.end());
    const auto summed = [&](size_t /*histogram*/) { return static_cast<double>(pixels); };
    Maps maps(plan.outputs, 1, 1);
    ImageJob job = job_for(plan, {}, pool);
    fit_counts(plan.preparation.apply(CountsView::of(sum, sum.size()), summed, prepared), plan, job, maps);
    flag_outside_semicircle(maps);
    return Result::of(plan, std::move(maps), std::move(kept.decay), pixels);
  }

  if (plan.pixels.bins_adaptively)
    return fit_adaptively(BinningInputs::of(cube, labels, plan.instrument.window, sums_for(plan), pool), plan, pool,
                          progress);

  const CubeInfo& info = cube.info();
  const size_t radius = plan.pixels.bin_radius;
  const size_t band_pixels = plan.estimator->band_pixels();
  const auto counts_of = [&](const Band& band) {
    const auto summed = [&](size_t index) {
      const size_t pixel = band.first_pixel + index;
      return static_cast<double>(within_reach(pixel / info.width, radius, info.height).size() *
                                 within_reach(pixel % info.width, radius, info.width).size());
    };
    return plan.preparation.apply(band.binned, summed, prepared);
  };
  ImageJob job = job_for(plan, labels, pool);
  const auto fit_band = [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
    plan.estimator->fit_band(job, band.first_pixel, counts_of(band), maps, {band.raw, &decay});
    if (progress)
      progress(static_cast<double>(band.first_pixel + band.raw.pixels) / static_cast<double>(info.pixels()));
  };
  KeptPixels kept = walk(cube, plan.outputs, radius, band_pixels, pool, fit_band);
  const auto walk_again = [&](const auto& visit) {
    for_each_band(cube, radius, pool, [&](const Band& band) { visit(band.first_pixel, counts_of(band)); }, band_pixels);
  };
  finish_fit(plan, job, walk_again, kept.maps);
  flag_outside_semicircle(kept.maps);
  const size_t pixels = count_kept(kept.maps);
  Result fit = Result::of(plan, std::move(kept.maps), std::move(kept.decay), pixels);
  const Brightness binned{fit.maps.value(Quantity::kPhotons), plan.summed_pixels, plan.pixels.min_photons};
  return without_empty_background(std::move(fit), binned, cube, plan, pool);
}

}  // namespace annflim
