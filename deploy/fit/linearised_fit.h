#pragma once

#include <vector>

#include "deploy/core/dense_algebra.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// A pooled fit to first order: how its numbers follow a small change in the counts, or in the instrument.
/// All vectors cover the window. With A the response, J the Jacobian of its rows and W one over their expected values,
/// a change d in the counts moves the parameters by (J' W J)^-1 J' W A d.
class LinearisedFit {
 public:
  /// Both must outlive it, and the fit must have succeeded.
  LinearisedFit(const Instrument& instrument, const PooledFit& fit);

  /// The derivative of a quantity by each count: its influence function.
  std::vector<double> influence(Quantity quantity) const;
  /// How the expected counts differ with another instrument.
  std::vector<double> change_with(const Instrument& other) const;

  /// The weights of the counts that tell of a change in them: that part of it which the parameters cannot make, over
  /// the variance.
  std::vector<double> score_weights(std::span<const double> change) const;

  /// Of a fit that has the shift as one more parameter.
  struct Shift {
    std::vector<double> counts_per_ns;
    std::vector<double> influence;
    double information;  ///< One over the variance.
  };
  /// Needs an IRF.
  Shift shift() const;

 private:
  /// W J (J' W J)^-1 gradient, over the rows.
  std::vector<double> influence_of(std::span<const double> gradient) const;

  const Instrument& instrument_;
  const PooledFit& fit_;
  Response response_;
  std::vector<double> shape_;
  std::vector<double> weights_;
  std::vector<DecayParameters> moved_;  ///< By one step in each free parameter.
  std::vector<double> jacobian_;        ///< A column for each of those steps, and a last one for the brightness.
  std::vector<double> information_;
};

}  // namespace annflim
