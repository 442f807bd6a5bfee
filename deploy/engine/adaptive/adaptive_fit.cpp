#include "deploy/engine/image_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/engine/pixels/pixel_flags.h"
#include "deploy/spatial/band_reader.h"
#include "deploy/spatial/photon_sums.h"

namespace annflim {
namespace {

constexpr size_t kBandPixels = size_t{1} << 14U;

/// An estimator's sigmas are of the noise. The blur is a bias of that many noises, and no more photons shrink it.
void add_blur(const AdaptiveImage& image, IndexRange pixels, const Maps& maps) {
  const MapsView own = maps.view().from(pixels.begin);
  std::vector<float> factors(pixels.size());
  for (size_t index = 0; index < factors.size(); ++index)
    factors[index] = std::sqrt(1 + own.value[Quantity::kPhotons][index] * image.blur(pixels.begin + index));
  for (float* sigmas : own.sigma.items) {
    for (size_t index = 0; sigmas != nullptr && index < factors.size(); ++index) sigmas[index] *= factors[index];
  }
}

/// An effective count says how wide the sum was, and not how bright the pixel is.
void scale_patterns_to_raw_photons(const Maps& maps) {
  for (const Quantity pattern : kPatterns) {
    for (size_t pixel = 0; maps.has(pattern) && pixel < maps.pixels(); ++pixel) {
      const float raw = maps.value(Quantity::kRawPhotons)[pixel];
      const float per_photon = 1 / maps.value(Quantity::kPhotons)[pixel];
      const float fraction = maps.value(pattern)[pixel] * per_photon;
      maps.view().set(pattern, pixel, fraction * raw,
                      std::hypot(maps.sigma(pattern)[pixel] * per_photon * raw, fraction * std::sqrt(raw)));
    }
  }
}

/// The photons of the square around each pixel. Right beside a cell, that is bright for a pixel that is not.
std::vector<float> brightness_of_own_side(const PhotonImage& raw, ThreadPool& pool) {
  constexpr auto kPixels = static_cast<float>(kNearbyPixels);
  std::vector<float> nearby = photons_nearby(raw, pool);
  pool.for_each_stretch(nearby.size(), [&](IndexRange stretch) {
    for (size_t pixel = stretch.begin; pixel < stretch.end; ++pixel) {
      const float own = raw.sums[pixel].photons;
      const float sigma = std::sqrt(own + 1);
      if (2 * (own + 4 * sigma) * kPixels < nearby[pixel]) nearby[pixel] = std::max(own - 3 * sigma, 0.0F) * kPixels;
    }
  });
  return nearby;
}

}  // namespace

std::vector<double> decay_of_fitted(Cube& cube, const Maps& maps, ThreadPool& pool) {
  std::vector<Status> is_left_out(maps.pixels());
  std::ranges::transform(maps.status(), is_left_out.begin(),
                         [](Status bits) { return (bits & status::kNoEstimate) != 0; });
  return pooled_decay(cube, pool, is_left_out);
}

KeptPixels keep_binned_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                              ThreadPool& pool) {
  const Binner on_cpu;
  const Projection photons_alone({}, window);
  const AdaptiveImage image(BinningInputs::of(cube, labels, window, &photons_alone, pool), pixels, on_cpu, pool);
  Maps maps({}, cube.info().height, cube.info().width);
  std::vector<BinnedPixel> binned(maps.pixels());
  image.walk_sums(kBandPixels, [&](const BinnedBand& band) {
    std::ranges::copy(band.pixels, &binned[band.first_pixel]);
    const uint32_t* mask = labels.mask() != nullptr ? labels.mask() + band.first_pixel : nullptr;
    select_pixels(band.counts, kPhotonsOfSums, {pixels.min_photons, mask}, maps.view().from(band.first_pixel));
  });
  image.sample().clear_others(binned, maps.view(), pool);
  std::vector<double> decay = decay_of_fitted(cube, maps, pool);
  return {std::move(maps), std::move(decay)};
}

Result fit_adaptively(BinningInputs inputs, const Plan& plan, ThreadPool& pool, const Progress& progress) {
  const BinningInputs::Image own = inputs.own;
  const PhotonImage& raw = own.reduced->photons;
  const ImageEstimator& estimator = *plan.estimator;
  const AdaptiveImage image(std::move(inputs), plan.pixels, estimator.binner(), pool);
  Maps maps(plan.outputs, raw.height, raw.width);
  const MapsView& view = maps.view();
  ImageJob job = job_for(plan, own.reduced->labels, pool);
  const size_t band_pixels = std::max(estimator.band_pixels(), kBandPixels);

  const auto walk_histograms = [&](const AdaptiveImage::Visit& visit) {
    image.walk_histograms({0, raw.height}, band_pixels, plan.preparation.has_blank() ? plan.summed_pixels : 0, visit);
  };
  const auto summed_in = [](const BinnedBand& band) {
    return [&band](size_t index) { return band.summed.empty() ? 0.0 : band.summed[index]; };
  };
  std::vector<BinnedPixel> binned(maps.pixels());
  const auto keep = [&](const BinnedBand& band) {
    std::ranges::copy(band.pixels, &binned[band.first_pixel]);
    if (progress)
      progress(static_cast<double>(band.first_pixel + band.pixels.size()) / static_cast<double>(maps.pixels()));
  };
  if (own.reduced->sums != nullptr) {
    SumsFitter fitter(estimator, job);
    image.walk_sums(band_pixels, [&](const BinnedBand& band) {
      fitter.fit(band.first_pixel, band.counts, view);
      keep(band);
    });
  } else {
    walk_histograms([&](const BinnedBand& band) {
      fit_band(plan, job, band.first_pixel, band.counts, summed_in(band), view);
      keep(band);
    });
  }

  image.sample().clear_others(binned, view, pool);

  double counted = 0;
  double used = 0;
  for (size_t pixel = 0; pixel < binned.size(); ++pixel) {
    if ((view.status[pixel] & status::kNoEstimate) != 0) continue;
    counted += raw.sums[pixel].photons;
    used += binned[pixel].photons;
  }
  job.uses_of_a_photon = std::max(used / std::max(counted, 1.0), 1.0);
  finish_fit(
      plan, job,
      [&](const auto& visit) {
        walk_histograms([&](const BinnedBand& band) {
          visit(band.first_pixel, plan.preparation.apply(band.counts, summed_in(band), job.prepared));
        });
      },
      maps);
  pool.for_each_stretch(binned.size(), [&](IndexRange stretch) {
    for (size_t pixel = stretch.begin; pixel < stretch.end; ++pixel) {
      const bool has_estimate = (view.status[pixel] & status::kNoEstimate) == 0;
      view.set(Quantity::kPhotons, pixel, binned[pixel].photons, 0);
      view.set(Quantity::kRawPhotons, pixel, raw.sums[pixel].photons, 0);
      view.set(Quantity::kEffectiveRadius, pixel, has_estimate ? binned[pixel].radius_px : kNoValue, 0);
    }
    add_blur(image, stretch, maps);
  });
  scale_patterns_to_raw_photons(maps);
  flag_outside_semicircle(maps);

  Cube& cube = own.cube();
  std::vector<double> decay = decay_of_fitted(cube, maps, pool);
  const size_t pixels = count_kept(maps);
  Result fit = Result::of(plan, std::move(maps), std::move(decay), pixels);
  if (plan.pixels.is_threshold_given) return fit;
  const std::vector<float> nearby = brightness_of_own_side(raw, pool);
  return without_empty_background(std::move(fit), {nearby, kNearbyPixels}, cube, plan, pool);
}

}  // namespace annflim
