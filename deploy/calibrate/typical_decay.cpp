#include "deploy/calibrate/typical_decay.h"

#include "deploy/core/error.h"
#include "deploy/fit/component_selection.h"

namespace annflim {

TypicalDecay fit_typical_decay(const Instrument& instrument, std::span<const double> decay, const Blank& blank,
                               Interval background, const std::function<std::vector<double>()>& sum_fitted_pixels) {
  constexpr double kLargeBackground = 0.05;
  Ranges bounds = widest_bounds(instrument, instrument.window.size() >= 6 ? 2 : 1);
  bounds.background = background;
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
  if (typical.decay.background < kHarmlessBackground || instrument.window.size() < 16) return typical;
  Ranges bounds = widest_bounds(instrument, kMaxComponents);
  bounds.background = background;
  const SupportedFit three = fit_supported(instrument, decay, bounds, {}, blank);
  if (!three.fit.succeeded() || three.supported < kMaxComponents) return typical;
  typical.fitted_background =
      std::max(typical.fitted_background + three.fit.decay.background - typical.decay.background, 0.0);
  typical.background_sigma = background.fixed() ? 0 : three.fit.sigma(Quantity::kBackground);
  return typical;
}

}  // namespace annflim
