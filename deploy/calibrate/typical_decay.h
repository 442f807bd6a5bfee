#pragma once

#include <functional>

#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// What an image's decays are like, for the estimators that are tuned to that.
struct TypicalDecay {
  DecayParameters decay;         ///< With two components, whatever the method has.
  std::vector<double> expected;  ///< Its counts in the window.
  double fitted_background = 0;  ///< The share in those pixels that are bright enough to be fitted.
  double background_sigma = 0;
};

/// `sum_fitted_pixels` takes a pass over the counts, and is called only where the background is large.
TypicalDecay fit_typical_decay(const Instrument& instrument, std::span<const double> decay, Interval background,
                               const std::function<std::vector<double>()>& sum_fitted_pixels = {});

}  // namespace annflim
