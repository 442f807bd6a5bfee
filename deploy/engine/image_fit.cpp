#include "deploy/engine/image_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/engine/pixels/pixel_flags.h"
#include "deploy/spatial/band_reader.h"
#include "deploy/spatial/photon_sums.h"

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

/// Makes the binned histograms of the few pixels that are too bright for a network, row by row.
void refit_bright_pixels(Cube& cube, const Plan& plan, double least_photons, ImageJob& job, const Maps& maps) {
  constexpr size_t kPixelsAtOnce = 4096;
  const CubeInfo& info = cube.info();
  const PhotonCode code(info.bins);
  const size_t radius = plan.pixels.bin_radius;
  std::vector<size_t> pixels;
  std::vector<float> histograms;
  std::vector<IndexRange> takers(info.width);  // of each column, among those pixels
  for (size_t y = 0; y < info.height; ++y) {
    const size_t before = pixels.size();
    std::ranges::fill(takers, IndexRange());
    for (size_t x = 0; x < info.width; ++x) {
      if (!(maps.value(Quantity::kPhotons)[y * info.width + x] >= least_photons)) continue;
      const IndexRange columns = within_reach(x, radius, info.width);
      for (IndexRange& own : std::span(takers).subspan(columns.begin, columns.size()))
        own = {own.size() > 0 ? own.begin : pixels.size(), pixels.size() + 1};
      pixels.push_back(y * info.width + x);
    }
    histograms.resize(pixels.size() * info.bins);
    for (const PhotonRow& row :
         pixels.size() > before ? cube.photons(within_reach(y, radius, info.height)) : PhotonRows()) {
      for (const Photon photon : row) {
        const IndexRange own = takers[code.x_of(photon)];
        for (size_t index = own.begin; index < own.end; ++index) ++histograms[index * info.bins + code.bin_of(photon)];
      }
    }
    if (pixels.size() < (y + 1 < info.height ? kPixelsAtOnce : 1)) continue;
    plan.estimator->refit_bright(job, CountsView::of(histograms, info.bins), pixels, maps.view());
    pixels.clear();
    histograms.clear();
  }
}

/// Nothing unless the image can be fitted without making histograms of its photons here.
std::optional<KeptPixels> fit_photons(Cube& cube, const Plan& plan, ImageJob& job,
                                      const std::function<void(size_t pixels)>& on_done) {
  const ImageEstimator& estimator = *plan.estimator;
  const Projection* sums = sums_for(plan);
  const bool card_takes_photons = estimator.is_on_gpu() && estimator.fits_pixels_alone() && plan.preparation.is_empty();
  if (!cube.lists_photons() || (sums == nullptr && !card_takes_photons)) return std::nullopt;
  Maps maps(plan.outputs, cube.info().height, cube.info().width);
  if (sums != nullptr) {
    SumsFitter fitter(estimator, job);
    const auto fit_band = [&](size_t first_pixel, CountsView band) {
      fitter.fit(first_pixel, band, maps.view());
      on_done(first_pixel + band.pixels);
    };
    for_each_band_of_sums(cube, *sums, plan.pixels.bin_radius, job.pool, fit_band, estimator.band_pixels());
    if (const auto least_photons = estimator.bright_photons())
      refit_bright_pixels(cube, plan, *least_photons, job, maps);
  } else if (!fit_photons_on_gpu(cube, estimator, job, maps.view(), on_done)) {
    return std::nullopt;
  }
  std::vector<double> decay = decay_of_fitted(cube, maps, job.pool);
  return KeptPixels{std::move(maps), std::move(decay)};
}

}  // namespace

size_t count_kept(const Maps& maps) {
  return std::ranges::count_if(maps.status(), [](Status bits) { return (bits & status::kNoEstimate) == 0; });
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

void fit_band(const Plan& plan, ImageJob& job, size_t first_pixel, CountsView counts,
              const CountPreparation::Summed& summed, const MapsView& maps, Pooling pooling) {
  plan.estimator->fit_band(job, first_pixel, plan.preparation.apply(counts, summed, job.prepared), maps, pooling);
  plan.preparation.correct_maps(maps.from(first_pixel), counts.pixels, summed);
}

void fit_counts(CountsView counts, const Plan& plan, ImageJob& job, const Maps& maps, double summed_pixels) {
  const auto summed = [&](size_t /*histogram*/) { return summed_pixels; };
  fit_band(plan, job, 0, counts, summed, maps.view());
  finish_fit(
      plan, job, [&](const auto& visit) { visit(0, plan.preparation.apply(counts, summed, job.prepared)); }, maps);
}

KeptPixels keep_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                       ThreadPool& pool) {
  if (pixels.bins_adaptively) return keep_binned_pixels(cube, window, pixels, labels, pool);
  const auto select = [&](size_t first_pixel, CountsView counts, IndexRange bins, const MapsView& maps) {
    const uint32_t* mask = labels.mask() != nullptr ? labels.mask() + first_pixel : nullptr;
    select_pixels(counts, bins, {pixels.min_photons, mask}, maps.from(first_pixel));
  };
  if (cube.lists_photons()) {
    Maps maps({}, cube.info().height, cube.info().width);
    for_each_band_of_sums(
        cube, Projection({}, window), pixels.bin_radius, pool,
        [&](size_t first_pixel, CountsView sums) { select(first_pixel, sums, kPhotonsOfSums, maps.view()); });
    std::vector<double> decay = decay_of_fitted(cube, maps, pool);
    return {std::move(maps), std::move(decay)};
  }
  return walk(cube, {}, pixels.bin_radius, 0, pool,
              [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
                select(band.first_pixel, band.binned, window, maps);
                add_pixels(band.raw, maps.status + band.first_pixel, status::kNoEstimate, pool, decay);
              });
}

Result fit_image(Cube& cube, const Plan& plan, const PixelLabels& labels, ThreadPool& pool, const Progress& progress) {
  if (plan.pixels.pool) {
    KeptPixels kept = keep_pixels(cube, plan.instrument.window, plan.pixels, labels, pool);
    const size_t pixels = count_kept(kept.maps);
    const std::vector<float> sum(kept.decay.begin(), kept.decay.end());
    Maps maps(plan.outputs, 1, 1);
    ImageJob job = job_for(plan, {}, pool);
    fit_counts(CountsView::of(sum, sum.size()), plan, job, maps, static_cast<double>(pixels));
    flag_outside_semicircle(maps);
    return Result::of(plan, std::move(maps), std::move(kept.decay), pixels);
  }

  if (plan.pixels.bins_adaptively)
    return fit_adaptively(BinningInputs::of(cube, labels, plan.instrument.window, sums_for(plan), pool), plan, pool,
                          progress);

  const CubeInfo& info = cube.info();
  const size_t radius = plan.pixels.bin_radius;
  const size_t band_pixels = plan.estimator->band_pixels();
  const auto summed_in = [&](const Band& band) {
    return [&info, radius, first = band.first_pixel](size_t index) {
      const size_t pixel = first + index;
      return static_cast<double>(within_reach(pixel / info.width, radius, info.height).size() *
                                 within_reach(pixel % info.width, radius, info.width).size());
    };
  };
  ImageJob job = job_for(plan, labels, pool);
  const auto on_done = [&](size_t pixels) {
    if (progress) progress(static_cast<double>(pixels) / static_cast<double>(info.pixels()));
  };
  const auto fit = [&](const Band& band, const MapsView& maps, std::vector<double>& decay) {
    fit_band(plan, job, band.first_pixel, band.binned, summed_in(band), maps, {band.raw, &decay});
    on_done(band.first_pixel + band.raw.pixels);
  };
  std::optional<KeptPixels> of_photons = fit_photons(cube, plan, job, on_done);
  KeptPixels kept = of_photons ? std::move(*of_photons) : walk(cube, plan.outputs, radius, band_pixels, pool, fit);
  const auto walk_again = [&](const auto& visit) {
    for_each_band(
        cube, radius, pool,
        [&](const Band& band) {
          visit(band.first_pixel, plan.preparation.apply(band.binned, summed_in(band), job.prepared));
        },
        band_pixels);
  };
  finish_fit(plan, job, walk_again, kept.maps);
  flag_outside_semicircle(kept.maps);
  const size_t pixels = count_kept(kept.maps);
  Result result = Result::of(plan, std::move(kept.maps), std::move(kept.decay), pixels);
  const Brightness binned{result.maps.value(Quantity::kPhotons), plan.summed_pixels, plan.pixels.min_photons};
  return without_empty_background(std::move(result), binned, cube, plan, pool);
}

}  // namespace annflim
