#pragma once

#include "deploy/fit/linearised_fit.h"

namespace annflim {

/// What a pooled fit cannot tell of its IRF's shape. The ways in which real IRFs differ get normal priors, the counts
/// narrow those as far as they can, and the rest is an error of the fit.
class ShapeDoubt {
 public:
  /// `shift` is empty where the shift was given.
  ShapeDoubt(const Instrument& instrument, const PooledFit& fit, const LinearisedFit& linear,
             const LinearisedFit::Shift& shift);

  /// Of a quantity with this influence function: the root of its expected squared error.
  double sigma_of(std::span<const double> influence) const;

 private:
  std::vector<std::vector<double>> changes_;  ///< In the counts, for one prior sigma of each way.
  std::vector<double> information_, posterior_mean_;
};

}  // namespace annflim
