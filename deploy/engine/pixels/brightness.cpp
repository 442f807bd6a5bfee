#include "deploy/engine/pixels/brightness.h"

#include <cmath>
#include <numeric>
#include <set>

#include "deploy/core/statistics.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

std::optional<double> sample_photons(const FieldDecays& field, const CubeInfo& image, const PixelSettings& pixels) {
  if (image.height == 1 || image.width == 1 || field.pixel_photons.empty()) return std::nullopt;
  const double least = std::max(pixels.min_photons, PixelSettings::kUsualMinPhotons);
  std::vector<double> of_sample;
  std::ranges::copy_if(field.pixel_photons, std::back_inserter(of_sample),
                       [&](double photons) { return photons >= least; });
  // In a dim image, those are only the brightest specks.
  return std::fmin(quantile(of_sample, 1.0 / 3), photon_weighted_median(field.pixel_photons));
}

uint32_t common_factor(const FieldDecays& field) {
  constexpr size_t kFewestValues = 20;
  const std::vector<double> decay = field.sum();
  const std::vector<double> pixels(field.pixel_photons.begin(), field.pixel_photons.end());
  int64_t factor = 0;
  for (const std::vector<double>* values : {&decay, &pixels}) {
    for (const double value : *values) {
      factor = value == std::floor(value) && value < 1e15 ? std::gcd(factor, static_cast<int64_t>(value)) : 1;
      if (factor == 1) return 1;
    }
  }
  // Copies of one pixel also have a common factor.
  const bool is_varied = std::set(decay.begin(), decay.end()).size() >= kFewestValues &&
                         (field.pixels == 1 || std::set(pixels.begin(), pixels.end()).size() >= kFewestValues / 2);
  return is_varied && factor <= std::numeric_limits<uint16_t>::max() ? static_cast<uint32_t>(factor) : 1;
}

void separate_dark_counts(TypicalDecay& typical, Source& source, const FieldDecays& field, const Instrument& instrument,
                          ThreadPool& pool) {
  // Of a dim pixel's photons. Less moves its lifetime by under a percent.
  constexpr double kLeastExcess = 0.003;
  const double fraction = typical.decay.background;
  const double mean = Moments(field.pixel_photons).mean();
  const double of_bright = photon_weighted_median(field.pixel_photons);
  const double of_dim = std::max(quantile(field.pixel_photons, 0.1), of_bright / 30);
  if (!(of_bright > 2 * of_dim && fraction * mean * (1 / of_dim - 1 / of_bright) > kLeastExcess)) return;

  // By their surroundings, since pixels that are chosen for their own few photons also have too few dark counts.
  const GreyImage photons = gaussian_blur(source.sum_photons(), 2);
  const double middle = quantile(photons.values, 0.5);
  std::vector<double> decay(source.info().bins);
  double pixels = 0;
  for (size_t plane = 0; plane < source.planes().size(); ++plane) {
    std::vector<Status> is_left_out = source.labels(plane).outside();
    is_left_out.resize(photons.values.size());
    for (size_t pixel = 0; pixel < is_left_out.size(); ++pixel)
      is_left_out[pixel] |= photons.values[pixel] > middle ? 1 : 0;
    pixels += static_cast<double>(std::ranges::count(is_left_out, 0));
    std::ranges::transform(decay, pooled_decay(source.cube(plane), pool, is_left_out), decay.begin(), std::plus());
  }
  Ranges bounds = widest_bounds(instrument, typical.decay.components);
  // Without this, a dim half's few photons would trade their background for a long lifetime.
  for (int k = 0; k < bounds.components; ++k)
    bounds.tau_ns[k].high = std::min(bounds.tau_ns[k].high, 1.5 * typical.decay.tau_ns[bounds.components - 1]);
  const PooledFit dim = fit_pooled(instrument, decay, bounds);
  if (!dim.succeeded()) return;
  const double photons_of_all =
      std::reduce(typical.expected.begin(), typical.expected.end()) / static_cast<double>(field.pixels);
  const double photons_of_dim = dim.photons() / pixels;
  if (photons_of_dim > 0.8 * photons_of_all) return;
  const double slope = std::clamp(
      (fraction * photons_of_all - dim.decay.background * photons_of_dim) / (photons_of_all - photons_of_dim), 0.0,
      fraction);
  typical.dark_counts = (fraction - slope) * photons_of_all / (1 - slope);
  typical.fitted_background = slope;
}

}  // namespace annflim
