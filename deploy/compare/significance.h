#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "deploy/core/interval.h"

// Tests and 95% confidence intervals. What the data cannot tell is NaN.
namespace annflim {

/// Two-sided, by Student's distribution.
double student_p(double t, double degrees_of_freedom);
/// The t whose p is 0.05.
double student_critical(double degrees_of_freedom);
/// The upper tail of Fisher's distribution.
double fisher_p(double f, double numerator_degrees, double denominator_degrees);

struct Estimate {
  double value;
  Interval interval;
  double p;  ///< Against a true value of 0.

  static Estimate of(double value, double standard_error, double degrees_of_freedom);
};

struct SampleMean {
  double count, mean, variance;

  explicit SampleMean(std::span<const double> values);
  Estimate estimate() const;
};

/// Welch's t-test of a's mean less b's.
Estimate welch_test(const SampleMean& a, const SampleMean& b);

/// The paired t-test of a less b, over the places at which both have a value.
Estimate paired_test(std::span<const double> a, std::span<const double> b);

/// One value of a design with two factors.
struct CrossedValue {
  double value;
  size_t condition;  ///< The first factor's level.
  size_t cell;       ///< Is another for each combination of both.
  size_t subject;    ///< Has a mean of its own: a level of the second factor, or a block in one.
};

struct FTest {
  double f = NAN, numerator_degrees = 0, denominator_degrees = 0, p = NAN;
};

/// Of an analysis of variance: whether a mean for each cell explains more than one for each condition.
FTest interaction_test(std::span<const CrossedValue> values);

/// Holm's step-down adjustment for several tests.
std::vector<double> holm_adjusted(std::span<const double> p);

}  // namespace annflim
