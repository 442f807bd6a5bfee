#include "deploy/calibrate/typical_decay.h"

#include "deploy/core/error.h"

namespace annflim {

TypicalDecay fit_typical_decay(const Instrument& instrument, std::span<const double> decay, Interval background,
                               const std::function<std::vector<double>()>& sum_fitted_pixels) {
  constexpr double kLargeBackground = 0.05;
  Ranges bounds = widest_bounds(instrument, instrument.window.size() >= 6 ? 2 : 1);
  bounds.background = background;
  const PooledFit all = fit_pooled(instrument, decay, bounds);
  if (!all.succeeded()) bad_data("the window holds no decay to fit (--window, --channel)");
  TypicalDecay typical{all.decay, all.expected, all.decay.background,
                       background.fixed() ? 0 : all.sigma(Quantity::kBackground)};
  // Most of a large background may lie in dark pixels that are not fitted.
  if (all.decay.background > kLargeBackground && !background.fixed() && sum_fitted_pixels) {
    const PooledFit fitted = fit_pooled(instrument, sum_fitted_pixels(), bounds);
    if (fitted.succeeded()) typical.fitted_background = fitted.decay.background;
  }
  return typical;
}

}  // namespace annflim
