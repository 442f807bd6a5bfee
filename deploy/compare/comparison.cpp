#include "deploy/compare/comparison.h"
#include "deploy/core/text.h"
#include "deploy/options/value_readers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace annflim {
namespace {

bool are_times(const Observations& study) {
  return (!study.unit.empty() && seconds_in("1 " + study.unit)) || lowercase(study.design.by).starts_with("time");
}

FTest test_interaction(const Observations& study, const std::vector<double>& replicate_means) {
  std::map<std::string, size_t> names;
  std::vector<CrossedValue> values;
  for (size_t cell = 0; cell < study.conditions.size(); ++cell) {
    const Condition& condition = study.conditions[cell];
    const size_t name = names.try_emplace(condition.name, names.size()).first->second;
    const bool is_paired = !study.design.pair.empty();
    const std::vector<double> own =
        is_paired ? study.block_means(cell, replicate_means) : study.of_condition(cell, replicate_means);
    for (size_t index = 0; index < own.size(); ++index) {
      if (std::isfinite(own[index]))
        values.push_back({own[index], name, cell, condition.control * study.blocks.size() + (is_paired ? index : 0)});
    }
  }
  return interaction_test(values);
}

Comparison::Group group_of(const Observations& study, size_t condition, const std::vector<double>& replicate_means) {
  Comparison::Group group{SampleMean(study.of_condition(condition, replicate_means)), 0, Estimate::of(NAN, 0, 0)};
  const size_t control = study.conditions[condition].control;
  if (condition == control) return group;
  if (study.design.pair.empty()) {
    group.difference = welch_test(group.sample, SampleMean(study.of_condition(control, replicate_means)));
    return group;
  }
  const std::vector<double> own = study.block_means(condition, replicate_means);
  const std::vector<double> of_control = study.block_means(control, replicate_means);
  group.difference = paired_test(own, of_control);
  for (size_t block = 0; block < own.size(); ++block)
    group.pairs += std::isfinite(own[block] + of_control[block]) ? 1 : 0;
  return group;
}

Comparison compare(const Observations& study, const Measure& measure) {
  Comparison comparison{&measure, study.replicate_means(measure.values)};
  std::vector<double> p;
  std::vector<Point> by_number;
  for (size_t condition = 0; condition < study.conditions.size(); ++condition) {
    p.push_back(comparison.groups.emplace_back(group_of(study, condition, comparison.replicate_means)).difference.p);
    if (const std::optional<double> number = study.conditions[condition].number) {
      for (const double value : study.of_condition(condition, comparison.replicate_means))
        by_number.push_back({*number, value});
    }
  }
  const std::vector<double> adjusted = holm_adjusted(p);
  for (size_t condition = 0; condition < p.size(); ++condition)
    comparison.groups[condition].p_adjusted = adjusted[condition];
  for (size_t row = 0; row < study.rows.size(); ++row)
    comparison.groups[study.condition_of(row)].rows += std::isfinite(measure.values[row]) ? 1 : 0;
  // A trend's interval would take the replicates of one block for independent ones.
  if (study.design.pair.empty()) comparison.trend = fit_trend(by_number, !are_times(study));
  if (!study.design.within.empty()) comparison.interaction = test_interaction(study, comparison.replicate_means);
  return comparison;
}

void check_pairs(const Observations& study, const Comparison& first, Log& log) {
  for (size_t condition = 0; condition < study.conditions.size(); ++condition) {
    const Condition& own = study.conditions[condition];
    if (study.is_control(condition)) continue;
    std::set<size_t> blocks;
    for (const size_t side : {condition, own.control}) {
      for (const size_t replicate : study.conditions[side].replicates) blocks.insert(study.replicates[replicate].block);
    }
    if (const size_t pairs = first.groups[condition].pairs; pairs < blocks.size() || pairs < 2)
      return log.diagnose("incomplete_pairs", own.title(), pairs, blocks.size(), study.design.pair);
  }
}

void check_replicates(const Observations& study, const Comparison& first, Log& log) {
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> alone;
  for (size_t condition = 0; condition < study.conditions.size(); ++condition) {
    if (first.groups[condition].sample.count < 2) alone.push_back(study.conditions[condition].title());
  }
  if (const size_t count = alone.size(); count > 0) {
    alone.resize(std::min(count, kMostNamed));
    log.diagnose("single_replicate", fmt::to_string(fmt::join(alone, ", ")),
                 count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "",
                 count == 1 ? "has" : "each have");
  }
  if (!study.design.pair.empty()) return check_pairs(study, first, log);
  if (study.design.replicate.empty())
    return log.note(
        "each file is taken as a replicate; if several come from one dish or animal, name that column with "
        "--replicate");
  std::set<std::string> names;
  for (const Replicate& replicate : study.replicates) names.insert(replicate.name);
  if (names.size() < study.replicates.size())
    log.note(
        "a {} of one name in several conditions counts as a separate replicate in each; the test is not paired "
        "(--pair)",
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
