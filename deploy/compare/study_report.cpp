#include "deploy/compare/study_report.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/json.h"
#include "deploy/core/quantity.h"
#include "deploy/core/text.h"
#include "deploy/core/version.h"

namespace annflim {
namespace {

constexpr size_t kMostGalleries = 3;

using Rows = std::vector<std::vector<std::string>>;

/// With the decimals that show two digits of the interval's width.
struct Digits {
  int decimals;

  Digits(double value, Interval interval) {
    const double scale = interval.span() > 0 ? interval.span() / 10 : std::abs(value) / 1000;
    decimals = scale > 0 ? std::clamp(static_cast<int>(std::ceil(-std::log10(scale))), 0, 12) : 0;
  }
  std::string of(double value) const { return std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "-"; }
  std::string of(Interval interval) const {
    return interval.span() > 0 ? of(interval.low) + " to " + of(interval.high) : "-";
  }
};

Rows table_of(const Observations& study, const Comparison& comparison) {
  Rows rows{{study.design.by, "replicates", study.are_regions ? "regions" : "files", "mean", "SD", "difference",
             "95% interval", "p", "adjusted p"}};
  if (!study.design.within.empty()) rows[0][0] = fmt::format("{}: {}", study.design.within, study.design.by);
  const Digits digits(comparison.groups[0].sample.mean,
                      comparison.groups[conditions_as_shown(study)[1]].difference.interval);
  for (const size_t condition : conditions_as_shown(study)) {
    const Comparison::Group& group = comparison.groups[condition];
    rows.push_back({study.conditions[condition].title(), fmt::to_string(group.sample.count),
                    with_commas(static_cast<double>(group.rows)), digits.of(group.sample.mean),
                    digits.of(std::sqrt(group.sample.variance)), digits.of(group.difference.value),
                    digits.of(group.difference.interval), p_in_words(group.difference.p),
                    p_in_words(group.p_adjusted)});
  }
  return rows;
}

std::string trend_in_words(const Observations& study, const Trend& trend) {
  if (const std::optional<DoseResponse>& curve = trend.curve) {
    const auto end = [](double dose) { return std::isnan(dose) ? "beyond the doses" : fmt::format("{:.3g}", dose); };
    return fmt::format(
        "Dose response: EC50 {:.3g}{}{} (95% interval {} to {}), Hill slope {:.2g}, from {:.4g} to {:.4g}.",
        curve->ec50, study.unit.empty() ? "" : " ", study.unit, end(curve->ec50_interval.low),
        end(curve->ec50_interval.high), curve->hill_slope, curve->at_zero, curve->at_saturation);
  }
  const Digits digits(trend.slope.value, trend.slope.interval);
  return fmt::format("Line: slope {} for each {} (95% interval {}, p {}), and {:.4g} at 0.",
                     digits.of(trend.slope.value), study.unit.empty() ? "unit of " + study.design.by : study.unit,
                     digits.of(trend.slope.interval), p_in_words(trend.slope.p), trend.intercept);
}

std::string interaction_in_words(const Observations& study, const FTest& test) {
  if (std::isnan(test.p))
    return fmt::format("There are too few values to test whether the effect depends on the {}.", study.design.within);
  return fmt::format(
      "Interaction of {} and {}: F({}, {}) = {:.3g}, p {}. A small p says that the effect depends on the {}.",
      study.design.by, study.design.within, test.numerator_degrees, test.denominator_degrees, test.f,
      p_in_words(test.p), study.design.within);
}

std::string aligned(const Rows& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows)
    std::ranges::transform(row, widths, widths.begin(),
                           [](const std::string& cell, size_t width) { return std::max(cell.size(), width); });
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += fmt::format("  {:<{}}", row[0], widths[0]);
    for (size_t column = 1; column < row.size(); ++column) text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += '\n';
  }
  return text;
}

Json trend_json(const std::string& quantity, const Trend& trend) {
  Json json{{"quantity", quantity},
            {"model", trend.curve ? "dose_response" : "line"},
            {"slope", trend.slope.value},
            {"low", trend.slope.interval.low},
            {"high", trend.slope.interval.high},
            {"p", trend.slope.p},
            {"intercept", trend.intercept}};
  if (const std::optional<DoseResponse>& curve = trend.curve) {
    json.update({{"ec50", curve->ec50},
                 {"ec50_low", curve->ec50_interval.low},
                 {"ec50_high", curve->ec50_interval.high},
                 {"hill_slope", curve->hill_slope},
                 {"at_zero", curve->at_zero},
                 {"at_saturation", curve->at_saturation}});
  }
  return json;
}

void add_json(const Observations& study, const Comparison& comparison, Json& json) {
  const std::string& quantity = comparison.measure->name;
  for (const size_t condition : conditions_as_shown(study)) {
    const Comparison::Group& group = comparison.groups[condition];
    const std::string& name = study.conditions[condition].name;
    const Interval interval = group.sample.estimate().interval;
    Json replicates = Json::object();
    for (const size_t replicate : study.conditions[condition].replicates)
      replicates[study.replicates[replicate].name] = comparison.replicate_means[replicate];
    json["groups"].push_back({{"quantity", quantity},
                              {"condition", name},
                              {"mean", group.sample.mean},
                              {"sd", std::sqrt(group.sample.variance)},
                              {"low", interval.low},
                              {"high", interval.high},
                              {"rows", group.rows},
                              {"replicates", replicates}});
    const std::string& level = study.conditions[condition].level;
    if (!level.empty()) json["groups"].back()["within"] = level;
    if (study.is_control(condition)) continue;
    json["differences"].push_back({{"quantity", quantity},
                                   {"condition", name},
                                   {"against", study.conditions[0].name},
                                   {"difference", group.difference.value},
                                   {"low", group.difference.interval.low},
                                   {"high", group.difference.interval.high},
                                   {"p", group.difference.p},
                                   {"p_adjusted", group.p_adjusted}});
    if (!level.empty()) json["differences"].back()["within"] = level;
    if (!study.design.pair.empty()) json["differences"].back()["pairs"] = group.pairs;
  }
  if (const std::optional<FTest>& test = comparison.interaction)
    json["interactions"].push_back({{"quantity", quantity},
                                    {"f", test->f},
                                    {"degrees_of_freedom", {test->numerator_degrees, test->denominator_degrees}},
                                    {"p", test->p}});
  if (comparison.trend) json["trends"].push_back(trend_json(quantity, *comparison.trend));
}

void add_json(const Observations& study, const MeanTraces& traces, Json& json) {
  for (const size_t condition : conditions_as_shown(study)) {
    Json own{{"quantity", traces.name}, {"condition", study.conditions[condition].name}, {"time", traces.times}};
    if (!study.design.within.empty()) own["within"] = study.conditions[condition].level;
    for (const Estimate& mean : traces.means[condition]) {
      own["mean"].push_back(mean.value);
      own["low"].push_back(mean.interval.low);
      own["high"].push_back(mean.interval.high);
    }
    json["traces"].push_back(std::move(own));
  }
}

std::string how_to_read(const Observations& study) {
  const std::string replicate = study.design.replicate.empty() ? "file" : study.design.replicate;
  std::string text = fmt::format("Each large dot is one {}, and these are the samples of the tests. ", replicate);
  if (!study.design.pair.empty())
    text = fmt::format("Each large dot is one {}. Those of one {} share a colour, and are paired in the tests. ",
                       replicate, study.design.pair);
  if (study.rows.size() > study.replicates.size())
    text += fmt::format("The small dots are its {}, in the same colour{}. ", study.are_regions ? "regions" : "files",
                        study.rows.size() > kMostShownRows ? "; an even sample of them is drawn" : "");
  return text + fmt::format(
                    "The bar is a condition's mean with its 95% interval. Differences are from {}. The p-values over "
                    "the plots are adjusted for the number of conditions, but not for the number of quantities: choose "
                    "yours before you look.",
                    study.conditions[0].name);
}

}  // namespace

std::vector<NamedPicture> StudyReport::figures(const Comparison& comparison) const {
  const std::string name = plain_name(comparison.measure->name);
  std::vector<NamedPicture> pictures{{name, draw_super_plot(study, comparison)}};
  if (comparison.trend) pictures.push_back({name + ".trend", draw_trend(study, comparison, *comparison.trend)});
  const bool is_main = &comparison == comparisons.data() || !study.design.quantities.empty();
  if (is_main && study.rows.size() > study.results.size() && !comparison.measure->is_fraction_above)
    pictures.push_back({name + ".distribution", draw_distributions(study, *comparison.measure)});
  return pictures;
}

std::string StudyReport::to_text() const {
  std::string text;
  for (const Comparison& comparison : comparisons) {
    text += fmt::format("{}, against {}\n{}", comparison.measure->name, study.conditions[0].name,
                        aligned(table_of(study, comparison)));
    if (comparison.trend) text += fmt::format("  {}\n", trend_in_words(study, *comparison.trend));
    if (comparison.interaction) text += fmt::format("  {}\n", interaction_in_words(study, *comparison.interaction));
  }
  return text;
}

std::string StudyReport::to_json() const {
  Json json{{"program", program_version()},
            {"by", study.design.by},
            {"replicate", study.design.replicate.empty() ? "file" : study.design.replicate},
            {"rows_are", study.are_regions ? "regions" : "files"},
            {"differences", Json::array()},
            {"groups", Json::array()},
            {"trends", Json::array()},
            {"interactions", Json::array()},
            {"traces", Json::array()},
            {"methods", methods},
            {"notes", log.notes()},
            {"warnings", log.warnings()},
            {"diagnostics", warnings_among(log.all())}};
  for (const Comparison& comparison : comparisons) add_json(study, comparison, json);
  for (const MeanTraces& own : traces) add_json(study, own, json);
  if (!study.design.within.empty()) json["within"] = study.design.within;
  if (!study.design.pair.empty()) json["pair"] = study.design.pair;
  return annflim::to_text(json);
}

std::string StudyReport::to_html() const {
  const std::filesystem::path folder = std::filesystem::absolute(study.folder / "").lexically_normal().parent_path();
  HtmlPage page(fmt::format("{}, by {}", to_utf8(folder.filename()), study.design.by));
  for (const std::string& warning : log.warnings()) page.banner("Warning: " + warning, false);
  page.paragraph(how_to_read(study));
  if (!log.notes().empty()) page.bullets(log.notes());
  for (const MeanTraces& own : traces) {
    page.heading(own.label + " over time");
    page.figures(std::array{draw_mean_traces(study, own)});
    page.paragraph(
        "Each thick line is the mean of a condition's replicates. The thin ones are the ends of its 95% interval at "
        "each time.");
  }
  size_t galleries = 0;
  for (const Comparison& comparison : comparisons) {
    const Measure& measure = *comparison.measure;
    page.heading(measure.label());
    page.figures(figures(comparison));
    page.table(table_of(study, comparison));
    if (comparison.trend) page.paragraph(trend_in_words(study, *comparison.trend));
    if (comparison.interaction) page.paragraph(interaction_in_words(study, *comparison.interaction));
    const auto quantity = find_quantity(measure.map);
    const bool is_main = &comparison == comparisons.data() || !quantity || quantity == Quantity::kTauMean;
    if (is_main && !measure.map.empty() && galleries++ < kMostGalleries) add_gallery(study, comparison, page);
  }
  page.heading("Methods");
  page.paragraph(methods);
  return page.html();
}

}  // namespace annflim
