#include "deploy/compare/significance.h"

#include <algorithm>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace annflim {

double fisher_p(double f, double numerator_degrees, double denominator_degrees) {
  if (!(f >= 0 && denominator_degrees > 0 && std::isfinite(denominator_degrees))) return NAN;
  return std::isinf(f) ? 0 : cdf(complement(boost::math::fisher_f(numerator_degrees, denominator_degrees), f));
}

double student_p(double t, double degrees_of_freedom) { return fisher_p(t * t, 1, degrees_of_freedom); }

double student_critical(double degrees_of_freedom) {
  return degrees_of_freedom >= 0.999 ? quantile(boost::math::students_t(degrees_of_freedom), 0.975) : NAN;
}

Estimate Estimate::of(double value, double standard_error, double degrees_of_freedom) {
  if (!(standard_error > 0)) return {value, {NAN, NAN}, NAN};
  const double reach = student_critical(degrees_of_freedom) * standard_error;
  return {value, {value - reach, value + reach}, student_p(value / standard_error, degrees_of_freedom)};
}

SampleMean::SampleMean(std::span<const double> values)
    : count(static_cast<double>(values.size())),
      mean(std::accumulate(values.begin(), values.end(), 0.0) / count),
      variance(std::accumulate(values.begin(), values.end(), 0.0,
                               [&](double sum, double value) { return sum + std::pow(value - mean, 2); }) /
               (count - 1)) {
  if (count < 2) variance = NAN;
  // Equal values leave only their mean's rounding.
  if (variance < 1e-24 * mean * mean) variance = 0;
}

Estimate SampleMean::estimate() const { return Estimate::of(mean, std::sqrt(variance / count), count - 1); }

Estimate welch_test(const SampleMean& a, const SampleMean& b) {
  const double of_a = a.variance / a.count;
  const double of_b = b.variance / b.count;
  // The Welch-Satterthwaite equation.
  const double degrees = std::pow(of_a + of_b, 2) / (of_a * of_a / (a.count - 1) + of_b * of_b / (b.count - 1));
  return Estimate::of(a.mean - b.mean, std::sqrt(of_a + of_b), degrees);
}

std::vector<double> holm_adjusted(std::span<const double> p) {
  std::vector<size_t> ascending(p.size());
  std::iota(ascending.begin(), ascending.end(), size_t{0});
  std::erase_if(ascending, [&](size_t test) { return std::isnan(p[test]); });
  std::ranges::sort(ascending, {}, [&](size_t test) { return p[test]; });
  std::vector<double> adjusted(p.size(), NAN);
  double highest = 0;
  auto left = static_cast<double>(ascending.size());
  for (const size_t test : ascending) adjusted[test] = highest = std::clamp(left-- * p[test], highest, 1.0);
  return adjusted;
}

}  // namespace annflim
