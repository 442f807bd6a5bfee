#pragma once

#include <functional>
#include <span>
#include <vector>

#include "deploy/decay/instrument.h"

namespace annflim {

/// Designs weightings of the window's bins whose sum over a histogram gives a chosen function of the lifetime, times
/// the amplitude. Being linear, they give its total over any mixture, whatever the IRF, the period and the window.
class LinearWeights {
 public:
  /// A background that is not fixed is to add nothing to a sum.
  LinearWeights(const Instrument& instrument, std::span<const Interval> lifetimes_ns, Interval background);

  /// The weights that differ least from `start`, measured by the noise that the difference adds.
  std::vector<double> giving(const std::function<double(double tau_ns)>& wanted, std::span<const double> start) const;

 private:
  Response response_;
  double bin_width_ns_;
  std::vector<double> tau_ns_;
  std::vector<double> photons_;  // in the window, for an amplitude of one photon per ns
  std::vector<double> shapes_;   // over the rows: one for each lifetime, and perhaps a flat one
  std::vector<double> inverse_variances_;
};

}  // namespace annflim
