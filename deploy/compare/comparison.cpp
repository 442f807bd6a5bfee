#include "deploy/compare/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace annflim {
namespace {

Comparison compare(const Observations& study, const Measure& measure) {
  Comparison comparison{&measure, study.replicate_means(measure.values)};
  std::vector<double> p;
  std::vector<Point> by_number;
  for (size_t condition = 0; condition < study.conditions.size(); ++condition) {
    const std::vector<double> values = study.of_condition(condition, comparison.replicate_means);
    const SampleMean sample(values);
    const Estimate difference =
        condition > 0 ? welch_test(sample, comparison.groups[0].sample) : Estimate::of(NAN, 0, 0);
    comparison.groups.push_back({sample, 0, difference});
    p.push_back(difference.p);
    if (const std::optional<double> number = study.conditions[condition].number) {
      for (const double value : values) by_number.push_back({*number, value});
    }
  }
  const std::vector<double> adjusted = holm_adjusted(p);
  for (size_t condition = 0; condition < p.size(); ++condition)
    comparison.groups[condition].p_adjusted = adjusted[condition];
  for (size_t row = 0; row < study.rows.size(); ++row)
    comparison.groups[study.condition_of(row)].rows += std::isfinite(measure.values[row]) ? 1 : 0;
  comparison.trend = fit_trend(by_number);
  return comparison;
}

void check_replicates(const Observations& study, const Comparison& first, Log& log) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> alone;
  for (size_t condition = 0; condition < study.conditions.size(); ++condition) {
    if (first.groups[condition].sample.count < 2) alone.push_back(study.conditions[condition].name);
  }
  if (const size_t count = alone.size(); count > 0) {
    alone.resize(std::min(count, kMostNamed));
    log.diagnose("single_replicate", fmt::to_string(fmt::join(alone, ", ")),
                 count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "",
                 count == 1 ? "has" : "each have");
  }
  if (study.design.replicate.empty())
    return log.note(
        "each file is taken as a replicate; if several come from one dish or animal, name that column with "
        "--replicate");
  std::set<std::string> names;
  for (const Replicate& replicate : study.replicates) names.insert(replicate.name);
  if (names.size() < study.replicates.size())
    log.note("a {} of one name in several conditions counts as a separate replicate in each; the test is not paired",
             study.design.replicate);
}

}  // namespace

std::vector<Comparison> compare_conditions(const Observations& study, Log& log) {
  std::vector<Comparison> comparisons;
  comparisons.reserve(study.measures.size());
  for (const Measure& measure : study.measures) comparisons.push_back(compare(study, measure));
  check_replicates(study, comparisons[0], log);
  const Measure& first = study.measures[0];
  if (const auto missing = std::ranges::count_if(first.values, [](double value) { return std::isnan(value); });
      missing > 0)
    log.diagnose("missing_values", missing, study.rows.size(), first.name);
  return comparisons;
}

}  // namespace annflim
