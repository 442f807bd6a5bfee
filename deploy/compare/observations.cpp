#include "deploy/compare/observations.h"

#include <fmt/ranges.h>

#include <utf8proc.h>
#include <algorithm>
#include <cmath>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/render/map_picture.h"
#include "deploy/report/responses.h"

namespace annflim {
namespace {

constexpr size_t kMostConditions = 400;

/// "0.5 uM" is 0.5 and "uM".
std::pair<std::optional<double>, std::string> number_and_unit(std::string_view text) {
  for (size_t length = std::min<size_t>(text.size(), 30); length > 0; --length) {
    if (const auto number = parse_number(trim(text.substr(0, length))))
      return {number, std::string(trim(text.substr(length)))};
  }
  return {};
}

/// Labels are text, so dishes 1.1 and 1.10 are two. Unicode has several ways to write a µ or an é.
std::string key_of(const std::string& label) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> normal(
      utf8proc_NFKC(reinterpret_cast<const utf8proc_uint8_t*>(label.c_str())), &std::free);
  return normal ? reinterpret_cast<const char*>(normal.get()) : label;
}

/// The same for two spellings of one number, and for either letter case.
std::string loose_key_of(const std::string& label) {
  const auto number = parse_number(label);
  return number ? fmt::to_string(*number + 0.0) : lowercase(key_of(label));
}

void read_numbers(Observations& study) {
  std::set<std::string> units;
  std::set<double> numbers;
  for (Condition& condition : study.conditions) {
    const auto [number, unit] = number_and_unit(key_of(condition.name));
    condition.number = number;
    if (number) numbers.insert(*number);
    if (number != 0) units.insert(unit);
  }
  // "1a" and "2a" are names.
  const bool has_unit = units.size() == 1 && units.begin()->find_first_of("0123456789") == std::string::npos;
  if (has_unit && numbers.size() == study.conditions.size() && study.design.within.empty())
    return void(study.unit = *units.begin());
  for (Condition& condition : study.conditions) condition.number.reset();
}

/// Letter case can be a slip, or a genotype.
void warn_of_near_twins(const std::vector<std::string>& names, std::string_view kind, Log& log) {
  std::map<std::string, std::string> by_lowercase;
  for (const std::string& name : names) {
    const auto [first, is_new] =
        by_lowercase.try_emplace(kind == "conditions" ? loose_key_of(name) : lowercase(name), name);
    if (first->second != name) return log.diagnose("similar_names", first->second, name, kind);
  }
}

size_t place_of_control(const StudyTable& table, const StudyDesign& design) {
  const auto is_named = [&](const StudyTable::Row& row) { return !row.condition.empty(); };
  if (design.against.empty()) return std::ranges::find_if(table.rows, is_named) - table.rows.begin();
  auto row = std::ranges::find(table.rows, key_of(design.against),
                               [](const StudyTable::Row& own) { return key_of(own.condition); });
  if (row == table.rows.end())
    row = std::ranges::find(table.rows, loose_key_of(design.against),
                            [](const StudyTable::Row& own) { return loose_key_of(own.condition); });
  if (row == table.rows.end()) bad_call("--against is {:?}, but no {} is", design.against, design.by);
  return row - table.rows.begin();
}

/// Gives each row that has a condition its replicate and its file, and returns the places of those rows.
std::vector<size_t> group_rows(const StudyTable& table, Observations& study) {
  std::map<std::pair<std::string, std::string>, size_t> conditions;
  std::map<std::string, size_t> blocks;
  std::map<std::pair<size_t, std::string>, size_t> replicates;
  std::map<std::string, size_t> files;
  const size_t control = place_of_control(table, study.design);
  const auto condition_of = [&](const StudyTable::Row& row) {
    size_t place = 0;
    // Each level has the control, and has it first.
    for (size_t of_control = study.conditions.size();
         const std::string& name : {table.rows[control].condition, row.condition}) {
      const auto [known, is_new] = conditions.try_emplace({key_of(row.level), key_of(name)}, conditions.size());
      place = known->second;
      if (is_new) study.conditions.push_back({name, row.level, of_control});
      of_control = study.conditions[place].control;
    }
    if (conditions.size() > kMostConditions)
      bad_data("the column {} has more conditions than the limit of {}", study.design.by, kMostConditions);
    return place;
  };

  std::vector<size_t> kept;
  for (size_t index = 0; index < table.rows.size(); ++index) {
    const StudyTable::Row& row = table.rows[index];
    if (row.condition.empty()) continue;
    if (row.replicate.empty())
      bad_data("{} has no {}, so it belongs to no replicate", row.result, study.design.replicate);
    if (!study.design.within.empty() && row.level.empty())
      bad_data("{} has no {} (--within)", row.result, study.design.within);
    if (!study.design.pair.empty() && row.block.empty())
      bad_data("{} has no {} (--pair)", row.result, study.design.pair);
    const size_t condition = condition_of(row);
    const auto [block, is_new_block] = blocks.try_emplace(key_of(row.block), blocks.size());
    if (is_new_block) study.blocks.push_back(row.block);
    // Each day may have its own dish 1.
    const auto [replicate, is_new] =
        replicates.try_emplace({condition, block->first + '\n' + key_of(row.replicate)}, replicates.size());
    if (is_new) {
      const bool names_block =
          !study.design.pair.empty() && !study.design.replicate.empty() && row.block != row.replicate;
      study.replicates.push_back(
          {names_block ? row.block + "/" + row.replicate : row.replicate, condition, block->second});
      study.conditions[condition].replicates.push_back(replicate->second);
    }
    const auto [file, is_new_file] = files.try_emplace(row.result, files.size());
    if (is_new_file) study.results.push_back(row.result);
    study.rows.push_back({static_cast<uint32_t>(file->second), static_cast<uint32_t>(replicate->second), row.region});
    kept.push_back(index);
  }
  return kept;
}

/// One that is empty, fixed, or the same as an earlier one.
bool says_nothing_new(const Measure& measure, const std::vector<Measure>& earlier) {
  const auto is_same = [](double a, double b) {
    return std::isnan(a) ? std::isnan(b) : std::abs(a - b) <= 2e-5 * std::abs(a);
  };
  const auto first = std::ranges::find_if(measure.values, [](double value) { return std::isfinite(value); });
  return std::all_of(first, measure.values.end(), [&](double value) { return std::isnan(value) || value == *first; }) ||
         std::ranges::any_of(earlier, [&](const Measure& other) {
           return find_quantity(measure.map) && std::ranges::equal(measure.values, other.values, is_same);
         });
}

/// Each quantity that was named, or else the first, is followed by whether its rows lie above the threshold.
void add_fractions_above(double threshold, Observations& study) {
  for (size_t index = study.design.quantities.empty() ? 1 : study.measures.size(); index-- > 0;) {
    Measure& measure = study.measures[index];
    measure.threshold = threshold;
    Measure above{.name = fmt::format("{} above {:g}", measure.name, threshold),
                  .values = measure.values,
                  .is_fraction_above = true};
    for (double& value : above.values) value = std::isnan(value) ? value : value > threshold ? 1 : 0;
    study.measures.insert(study.measures.begin() + static_cast<ptrdiff_t>(index) + 1, std::move(above));
  }
}

}  // namespace

std::vector<double> Observations::block_means(size_t condition, const std::vector<double>& replicate_means) const {
  std::vector<Moments> moments(blocks.size());
  for (const size_t replicate : conditions[condition].replicates)
    moments[replicates[replicate].block].add(replicate_means[replicate]);
  std::vector<double> means(moments.size());
  std::ranges::transform(moments, means.begin(), &Moments::mean);
  return means;
}

std::string Measure::label() const {
  if (is_fraction_above) return "fraction with " + name;
  const size_t start = name.rfind('.') + 1;
  for (size_t k = 0; k < kResponseFeatures.size(); ++k) {
    const std::string feature = std::string(kResponseFeatures[k]) + "_";
    const auto traced =
        name.substr(start).starts_with(feature) ? find_quantity(name.substr(start + feature.size())) : std::nullopt;
    if (!traced) continue;
    const std::string_view unit = describe(*traced).units == "ns" ? "ns" : "";
    const std::array<std::string, kResponseFeatures.size()> words{
        fmt::format("baseline{}", unit.empty() ? "" : " (ns)"), fmt::format("response{}", unit.empty() ? "" : " (ns)"),
        "time to peak (s)", fmt::format("rate ({}/s)", unit.empty() ? "1" : unit)};
    return fmt::format("{}{}{}, {}", name.substr(0, std::max<size_t>(start, 1) - 1), start > 0 ? ": " : "",
                       describe(*traced).label, words[k]);
  }
  const auto quantity = find_quantity(map);
  return quantity ? (channel.empty() ? "" : channel + ": ") + axis_label(*quantity) : name;
}

std::vector<double> Observations::replicate_means(const std::vector<double>& values) const {
  std::vector<Moments> moments(replicates.size());
  for (size_t row = 0; row < rows.size(); ++row) moments[rows[row].replicate].add(values[row]);
  std::vector<double> means(moments.size());
  std::ranges::transform(moments, means.begin(), &Moments::mean);
  return means;
}

std::vector<double> Observations::of_condition(size_t condition, const std::vector<double>& replicate_means) const {
  std::vector<double> values;
  for (const size_t replicate : conditions[condition].replicates) {
    if (std::isfinite(replicate_means[replicate])) values.push_back(replicate_means[replicate]);
  }
  return values;
}

Observations read_observations(const std::filesystem::path& folder, const StudyDesign& design, Log& log) {
  StudyTable table = read_study_table(folder, design, log);
  Observations study{folder, table.design, table.are_regions};
  const std::vector<size_t> kept = group_rows(table, study);
  if (std::ranges::all_of(study.conditions,
                          [&](const Condition& own) { return &own == &study.conditions[own.control]; }))
    bad_data(
        "the column {} has {}, so there is nothing to compare; name another with --by, or fill it in the sheet and fit "
        "again",
        study.design.by, kept.empty() ? "no conditions" : "one condition");
  if (kept.size() < table.rows.size())
    log.diagnose("missing_values", table.rows.size() - kept.size(), table.rows.size(), study.design.by);
  read_numbers(study);
  std::vector<std::string> names(study.conditions.size());
  std::ranges::transform(study.conditions, names.begin(), &Condition::title);
  warn_of_near_twins(study.blocks, "pairs", log);
  warn_of_near_twins(names, "conditions", log);
  for (const Condition& condition : study.conditions) {
    names.resize(condition.replicates.size());
    std::ranges::transform(condition.replicates, names.begin(),
                           [&](size_t replicate) { return study.replicates[replicate].name; });
    warn_of_near_twins(names, "replicates", log);
  }

  const auto of_kept = [&](const std::vector<double>& values) {
    std::vector<double> own(kept.size());
    std::ranges::transform(kept, own.begin(), [&](size_t row) { return values[row]; });
    return own;
  };
  for (Measure& measure : table.measures) {
    measure.values = of_kept(measure.values);
    if (!design.quantities.empty() || !says_nothing_new(measure, study.measures))
      study.measures.push_back(std::move(measure));
  }
  if (study.measures.empty()) bad_data("the results in {} have no pooled value that varies", to_utf8(folder));
  if (design.threshold) add_fractions_above(*design.threshold, study);
  for (const auto& [heading, values] : table.circumstances) study.circumstances[heading] = of_kept(values);
  return study;
}

}  // namespace annflim
