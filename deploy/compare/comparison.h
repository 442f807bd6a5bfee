#pragma once

#include <optional>

#include "deploy/compare/observations.h"
#include "deploy/compare/significance.h"
#include "deploy/core/outline.h"

namespace annflim {

/// The four-parameter logistic, or Hill equation.
struct DoseResponse {
  double at_zero, at_saturation, ec50, hill_slope;
  Interval ec50_interval;  ///< 95%, from the profile likelihood. An end that the doses do not bound is NaN.

  double at(double dose) const;
};

/// How replicates follow a numeric condition, by least squares.
struct Trend {
  Estimate slope;
  double intercept;
  /// Only where it fits better than the line by an F-test, and its EC50 lies among the doses.
  std::optional<DoseResponse> curve;

  double at(double x) const { return curve ? curve->at(x) : intercept + slope.value * x; }
};

/// Nothing for fewer than three values of x. Only `are_doses` can have a curve.
std::optional<Trend> fit_trend(std::span<const Point> replicates, bool are_doses);

/// One quantity across the conditions. Replicates are the samples.
struct Comparison {
  struct Group {
    SampleMean sample;  ///< Of its replicates.
    size_t rows;        ///< That have a value.
    /// Of its mean less the control's. NaN for the control.
    Estimate difference;
    double p_adjusted;
    size_t pairs = 0;  ///< The blocks that have it and its control.
  };

  const Measure* measure;
  std::vector<double> replicate_means;
  std::vector<Group> groups;  ///< In the order of the conditions.
  std::optional<Trend> trend;
  std::optional<FTest> interaction;
};

/// Welch's test, or the paired t-test, of each condition against its control, with Holm's adjustment among those of one
/// quantity. They point into `study`.
std::vector<Comparison> compare_conditions(const Observations& study, Log& log);

}  // namespace annflim
