#include "deploy/compare/significance.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"

#include <algorithm>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <map>
#include <numeric>

namespace annflim {

namespace {

struct Residue {
  double squares, rank;
};

/// Of the least-squares fit with a mean for each subject and for each `group`.
Residue residue_of(std::span<const CrossedValue> values, size_t CrossedValue::* group) {
  std::map<size_t, size_t> columns;
  std::map<size_t, std::vector<const CrossedValue*>> subjects;
  for (const CrossedValue& own : values) {
    columns.try_emplace(own.*group, columns.size());
    subjects[own.subject].push_back(&own);
  }
  // The normal equations, after each subject's mean is taken from its values and from their indicators.
  const size_t size = columns.size();
  std::vector<double> gram(size * size);
  std::vector<double> right(size);
  Residue residue{0, static_cast<double>(subjects.size())};
  for (const auto& [subject, members] : subjects) {
    Moments all;
    std::map<size_t, double> counts;
    for (const CrossedValue* own : members) {
      all.add(own->value);
      ++counts[columns.at(own->*group)];
    }
    for (const CrossedValue* own : members) {
      right[columns.at(own->*group)] += own->value - all.mean();
      residue.squares += std::pow(own->value - all.mean(), 2);
    }
    for (const auto& [row, of_row] : counts) {
      for (const auto& [column, of_column] : counts)
        gram[row * size + column] +=
            (row == column ? of_row : 0) - of_row * of_column / static_cast<double>(members.size());
    }
  }
  const EigenPairs pairs = eigenpairs(gram, size);
  for (size_t k = 0; k < size && pairs.values[k] > 1e-8; ++k, ++residue.rank)
    residue.squares -= std::pow(dot(std::span(pairs.vectors).subspan(k * size, size), right), 2) / pairs.values[k];
  return residue;
}

}  // namespace

FTest interaction_test(std::span<const CrossedValue> values) {
  if (values.empty()) return {};
  const Residue additive = residue_of(values, &CrossedValue::condition);
  const Residue full = residue_of(values, &CrossedValue::cell);
  FTest test{NAN, full.rank - additive.rank, static_cast<double>(values.size()) - full.rank};
  if (test.numerator_degrees < 1 || test.denominator_degrees < 1 || !(full.squares > 1e-12 * additive.squares))
    return test;
  test.f = std::max(additive.squares - full.squares, 0.0) / test.numerator_degrees /
           (full.squares / test.denominator_degrees);
  test.p = fisher_p(test.f, test.numerator_degrees, test.denominator_degrees);
  return test;
}

Estimate paired_test(std::span<const double> a, std::span<const double> b) {
  std::vector<double> differences(a.size());
  std::ranges::transform(a, b, differences.begin(), std::minus());
  std::erase_if(differences, [](double difference) { return std::isnan(difference); });
  return SampleMean(differences).estimate();
}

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
