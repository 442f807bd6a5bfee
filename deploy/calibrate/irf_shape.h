#pragma once

#include <span>

#include "deploy/core/thread_pool.h"
#include "deploy/decay/instrument.h"

namespace annflim {

/// Log-normal priors of what is convolved with the core of an IRF. Times are in widths of the instrument's IRF.
struct ShapePrior {
  struct LogNormal {
    double median, factor;  ///< A factor of 1 fixes it.
  };
  LogNormal gaussian_width, fast_tail, shoulder_fraction, slow_fraction;
  bool may_have_echo;
  /// The slow tail may hold all of the light, which is how a decay looks that first rises.
  bool has_slow_rise = false;
};

/// The most probable IRF, by Levenberg-Marquardt with variable projection. The sample gets the fewest lifetimes, of up
/// to three, that the counts support: a further short one could cancel a longer tail. `counts` covers all bins.
Irf fit_irf_shape(const Instrument& instrument, std::span<const double> counts, const Irf& core,
                  const ShapePrior& prior, ThreadPool* threads = nullptr);

}  // namespace annflim
