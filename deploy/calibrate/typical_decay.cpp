#include "deploy/calibrate/typical_decay.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/fit/component_selection.h"

namespace annflim {

TypicalDecay fit_typical_decay(const Instrument& instrument, std::span<const double> decay, const Blank& blank,
                               Interval background, const std::function<std::vector<double>()>& sum_fitted_pixels) {
  constexpr double kLargeBackground = 0.05;
  Ranges bounds = widest_bounds(instrument, std::min(most_components(instrument), 2));
  if (background != Interval{0, 1}) bounds.background = background;
  background = bounds.background;
  const PooledFit all = fit_pooled(instrument, decay, bounds, blank);
  if (!all.succeeded()) bad_data("the window holds no decay to fit (--window, --channel)");
  TypicalDecay typical{all.decay, all.expected, all.decay.background,
                       background.fixed() ? 0 : all.sigma(Quantity::kBackground)};
  // Most of a large background may lie in dark pixels that are not fitted.
  if (all.decay.background > kLargeBackground && !background.fixed() && blank.is_empty() && sum_fitted_pixels) {
    const PooledFit fitted = fit_pooled(instrument, sum_fitted_pixels(), bounds);
    if (fitted.succeeded()) typical.fitted_background = fitted.decay.background;
  }
  return typical;
}

TypicalDecay with_background_of_three(TypicalDecay typical, const Instrument& instrument, std::span<const double> decay,
                                      const Blank& blank, Interval background) {
  constexpr double kHarmlessBackground = 0.003;
  if (typical.decay.background < kHarmlessBackground || instrument.independent_values() < 16) return typical;
  Ranges bounds = widest_bounds(instrument, kMaxComponents);
  bounds.background = background;
  const SupportedFit three = fit_supported(instrument, decay, bounds, {}, blank);
  if (!three.fit.succeeded() || three.supported < kMaxComponents) return typical;
  typical.fitted_background =
      std::max(typical.fitted_background + three.fit.decay.background - typical.decay.background, 0.0);
  typical.background_sigma = background.fixed() ? 0 : three.fit.sigma(Quantity::kBackground);
  return typical;
}

namespace {

/// Outward to two digits, so that what is printed is what is used.
Interval rounded(Interval range) {
  const auto round_with = [](double value, auto round) {
    if (value <= 0) return 0.0;
    const double per_digit = std::pow(10, 1 - std::floor(std::log10(value)));
    return per_digit >= 1 ? round(value * per_digit) / per_digit : round(value * per_digit) * std::round(1 / per_digit);
  };
  return {round_with(range.low, [](double value) { return std::floor(value + 1e-9); }),
          round_with(range.high, [](double value) { return std::ceil(value - 1e-9); })};
}

}  // namespace

DecayParameters without_spurious(DecayParameters decay) {
  const double tau_ns = decay.tau_intensity_ns();
  const double mean_ns = decay.tau_mean_ns();
  for (int k = 0; k < decay.components; ++k) {
    if (decay.fraction[k] * decay.tau_ns[k] < 0.02 * mean_ns) decay.tau_ns[k] = k == 0 ? tau_ns / 2 : tau_ns;
  }
  decay.sort_by_lifetime();
  return decay;
}

Ranges ranges_around(std::span<const DecayParameters> samples) {
  Ranges ranges{.components = samples[0].components};
  ranges.tau_ns.fill({std::numeric_limits<double>::infinity(), 0});
  for (const DecayParameters& sample : samples) {
    const DecayParameters decay = without_spurious(sample);
    for (int k = 0; k < ranges.components; ++k) {
      const double below = ranges.components == 1 ? 3 : k == 0 ? 2.5 : 1.8;
      ranges.tau_ns[k].low = std::min(ranges.tau_ns[k].low, decay.tau_ns[k] / below);
      ranges.tau_ns[k].high = std::max(ranges.tau_ns[k].high, decay.tau_ns[k] * (ranges.components == 1 ? 2.5 : 1.8));
    }
    // Dim pixels have more of it than the image as a whole.
    ranges.background.high = std::max(ranges.background.high, std::min(0.08 + 2 * decay.background, 0.8));
  }
  for (int k = 0; k < ranges.components; ++k) ranges.tau_ns[k] = rounded(ranges.tau_ns[k]);
  ranges.background = rounded(ranges.background);
  return ranges;
}

double photon_weighted_median(std::span<const float> photons) {
  std::vector<float> sorted(photons.begin(), photons.end());
  std::ranges::sort(sorted);
  double left = Moments(sorted).mean() * static_cast<double>(sorted.size()) / 2;
  const auto typical = std::ranges::find_if(sorted, [&](float count) { return (left -= count) <= 0; });
  return typical != sorted.end() ? *typical : 0;
}

Interval photons_around(std::span<const float> photons) {
  constexpr double kFewest = 30;
  const double low = std::max(kFewest, photon_weighted_median(photons) / 30);
  return rounded({low, std::max(4 * quantile(photons, 0.999), 30 * low)});
}

}  // namespace annflim
