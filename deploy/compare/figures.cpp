#include "deploy/compare/study_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "deploy/core/statistics.h"
#include "deploy/core/thread_pool.h"
#include "deploy/render/plot.h"

namespace annflim {
namespace {

constexpr double kText = 26;
constexpr double kHeight = 760;
constexpr std::array kColourOrder{2, 0, 5, 4, 1, 3};

Rgb colour_of(size_t nth_replicate, uint8_t opacity = 255) {
  Rgb colour = kSeriesColours.at(kColourOrder.at(nth_replicate % kColourOrder.size()));
  colour.opacity = opacity;
  return colour;
}

Series dots(Rgb colour, double radius) { return {"", {}, {colour}, false, radius}; }

/// It holds all replicates and their intervals, and all rows but the strays of a large study.
Interval range_of(const Comparison& comparison) {
  Interval range{quantile(comparison.measure->values, 0.002), quantile(comparison.measure->values, 0.998)};
  const auto hold = [&](double value) { range = {std::fmin(range.low, value), std::fmax(range.high, value)}; };
  std::ranges::for_each(comparison.replicate_means, hold);
  for (const Comparison::Group& group : comparison.groups) {
    hold(group.sample.estimate().interval.low);
    hold(group.sample.estimate().interval.high);
  }
  return round_outward({range.at(-0.04), range.at(1.1)});
}

/// From -1 to 1, evenly however many there are.
double jitter(size_t index) { return 2 * std::fmod(static_cast<double>(index) * std::numbers::phi + 0.5, 1) - 1; }

void add_mean(const Comparison::Group& group, double x, Plot& plot) {
  const Estimate mean = group.sample.estimate();
  const Stroke ink{kInk, 3};
  plot.series.push_back({"", {{x - 0.07, mean.value}, {x + 0.07, mean.value}}, {kInk, 5}});
  plot.series.push_back({"", {{x, mean.interval.low}, {x, mean.interval.high}}, ink});
  for (const double end : {mean.interval.low, mean.interval.high})
    plot.series.push_back({"", {{x - 0.03, end}, {x + 0.03, end}}, ink});
}

/// Earlier series lie on top.
void add_condition(const Observations& study, const Comparison& comparison, size_t condition, double x, Plot& plot) {
  add_mean(comparison.groups[condition], x + 0.33, plot);
  const std::vector<size_t>& replicates = study.conditions[condition].replicates;
  const double radius = replicates.size() > 20 ? 5 : 10;
  std::vector<size_t> nth_of(study.replicates.size());
  for (size_t nth = 0; nth < replicates.size(); ++nth) {
    // Replicates that are paired share a colour.
    const size_t colour = nth_of[replicates[nth]] =
        study.design.pair.empty() ? nth : study.replicates[replicates[nth]].block;
    const double across = (2 * static_cast<double>(nth) + 1) / static_cast<double>(replicates.size()) - 1;
    for (Series series : {dots(colour_of(colour), radius), dots(kInk, radius + 1.5)}) {
      series.points = {{x - 0.06 + 0.24 * across, comparison.replicate_means[replicates[nth]]}};
      plot.series.push_back(std::move(series));
    }
  }
  if (study.rows.size() == study.replicates.size() || comparison.measure->is_fraction_above) return;
  const size_t first = plot.series.size();
  for (size_t nth = 0; nth < kColourOrder.size(); ++nth) plot.series.push_back(dots(colour_of(nth, 110), 4));
  const size_t step =
      divide_up(comparison.groups[condition].rows + 1, std::max<size_t>(kMostShownRows / study.conditions.size(), 1));
  for (size_t row = 0, seen = 0; row < study.rows.size(); ++row) {
    if (study.condition_of(row) != condition || seen++ % step != 0) continue;
    plot.series[first + nth_of[study.rows[row].replicate] % kColourOrder.size()].points.push_back(
        {x - 0.06 + 0.26 * jitter(seen / step), comparison.measure->values[row]});
  }
}

Stroke stroke_of(size_t nth_condition) {
  return {colour_of(nth_condition), 4, nth_condition / kColourOrder.size() % 2 == 1};
}

Plot plot_of_conditions(Axis x, Axis y) {
  return {.x = std::move(x), .y = std::move(y), .has_legend = true, .has_grid = false, .legend_width = 9};
}

/// Ticks for doses on a logarithmic axis, where `zero` stands for none.
std::vector<Tick> dose_ticks(const Observations& study, double zero) {
  std::vector<Tick> ticks;
  const std::vector<size_t> order = conditions_as_shown(study);
  for (size_t nth = 0; nth < order.size(); nth += divide_up(order.size(), 8)) {
    const double dose = study.conditions[order[nth]].number.value_or(0);
    ticks.push_back({dose > 0 ? dose : zero, fmt::format("{:.3g}", dose)});
  }
  return ticks;
}

}  // namespace

std::string p_in_words(double p) { return std::isnan(p) ? "-" : p < 1e-4 ? "< 0.0001" : fmt::format("{:#.2g}", p); }

std::vector<size_t> conditions_as_shown(const Observations& study) {
  std::vector<size_t> order(study.conditions.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, {}, [&](size_t condition) {
    return std::pair(study.conditions[condition].control, study.conditions[condition].number);
  });
  return order;
}

std::string plain_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter >= 128 || (std::isalnum(letter) == 0 && letter != '.'); }, '_');
  return name;
}

Picture draw_distributions(const Observations& study, const Measure& measure) {
  constexpr size_t kMostSteps = 300;
  std::vector<std::vector<double>> values(study.conditions.size());
  for (size_t row = 0; row < study.rows.size(); ++row) {
    if (std::isfinite(measure.values[row])) values[study.condition_of(row)].push_back(measure.values[row]);
  }
  const Interval range = round_outward({quantile(measure.values, 0.002), quantile(measure.values, 0.998)});
  Plot plot = plot_of_conditions({measure.label(), false, range},
                                 {"cumulative fraction of the regions", false, Interval{0, 1}});
  for (const size_t condition : conditions_as_shown(study)) {
    std::vector<double>& own = values[condition];
    std::ranges::sort(own);
    Series series{study.conditions[condition].title(), {{range.low, 0}}, stroke_of(plot.series.size())};
    for (size_t rank = 0; rank < own.size(); rank += divide_up(own.size(), kMostSteps)) {
      series.points.push_back({own[rank], series.points.back().y});
      series.points.push_back({own[rank], static_cast<double>(rank + 1) / static_cast<double>(own.size())});
    }
    if (!own.empty()) series.points.push_back({std::max(range.high, own.back()), 1});
    plot.series.push_back(std::move(series));
  }
  if (measure.threshold)
    plot.series.push_back({"", {{*measure.threshold, 0}, {*measure.threshold, 1}}, {kInk, 2, true}});
  return picture_of(plot, 1100, kHeight, kText);
}

NamedPicture draw_mean_traces(const Observations& study, const MeanTraces& traces) {
  Plot plot = plot_of_conditions({traces.time_label}, {traces.label});
  if (traces.times.size() > 1) plot.x.range = {traces.times.front(), traces.times.back()};
  for (size_t nth = 0; const size_t condition : conditions_as_shown(study)) {
    Series mean{study.conditions[condition].title(), {}, stroke_of(nth++)};
    Series low{"", {}, {mean.stroke.colour, 1.5}};
    low.stroke.colour.opacity = 140;
    Series high = low;
    for (size_t time = 0; time < traces.times.size(); ++time) {
      const Estimate& own = traces.means[condition][time];
      mean.points.push_back({traces.times[time], own.value});
      low.points.push_back({traces.times[time], own.interval.low});
      high.points.push_back({traces.times[time], own.interval.high});
    }
    plot.series.insert(plot.series.end(), {mean, low, high});
  }
  return {plain_name(traces.name) + ".traces", picture_of(plot, 1300, kHeight, kText)};
}

Picture draw_super_plot(const Observations& study, const Comparison& comparison) {
  const std::vector<size_t> order = conditions_as_shown(study);
  const auto count = static_cast<double>(order.size());
  const double slot = std::clamp(1000 / count, 60.0, 280.0);
  Plot plot{.x = {.range = Interval{-0.5, count - 0.5}},
            .y = {comparison.measure->label(), false, range_of(comparison)},
            .has_grid = false};
  std::vector<std::pair<std::string, std::string>> names_and_p;
  double widest = 1;
  for (const size_t condition : order) {
    const auto x = static_cast<double>(names_and_p.size());
    add_condition(study, comparison, condition, x, plot);
    plot.x.ticks.push_back({x, ""});
    const double p = comparison.groups[condition].p_adjusted;
    names_and_p.emplace_back(study.conditions[condition].title(),
                             std::isnan(p) ? "" : (p < 1e-4 ? "p " : "p = ") + p_in_words(p));
    widest = std::max(widest, text_width(names_and_p.back().first, kText));
  }
  const bool are_upright = widest * 0.7 > 0.94 * slot;
  const double name_size = kText * std::min((are_upright ? 400 : 0.94 * slot) / widest, 1.0);
  const Box box{0, 0, std::round(count * slot + 6.2 * kText), kHeight};
  const double below = are_upright ? std::max(std::min(widest, 400.0) - 2.4 * kText, 0.0) : 0;
  return {box.width, std::ceil(kHeight + below), [=, plot = std::move(plot)](Surface& surface) {
            draw_plot(plot, box, kText, surface);
            const Box area = plot_area(plot, box, kText);
            for (double x = area.left + area.width / count / 2; const auto& [name, p] : names_and_p) {
              surface.text(
                  {x, area.bottom() + (are_upright ? 0.6 : 1.1) * kText}, name,
                  {name_size, are_upright ? TextStyle::Align::kEnd : TextStyle::Align::kMiddle, kInk, are_upright});
              surface.text({x, area.top + 0.9 * kText}, p,
                           {std::min(0.85 * kText, slot / 5.5), TextStyle::Align::kMiddle});
              x += area.width / count;
            }
          }};
}

Picture draw_trend(const Observations& study, const Comparison& comparison, const Trend& trend) {
  std::vector<double> numbers;
  for (const size_t condition : conditions_as_shown(study))
    numbers.push_back(study.conditions[condition].number.value_or(0));
  const double least_dose = numbers[numbers[0] > 0 ? 0 : 1];
  const bool is_log = trend.curve && numbers.back() >= 20 * least_dose;
  const double zero = least_dose / 8;
  const auto placed = [&](double number) { return is_log && number == 0 ? zero : number; };
  const Interval span{placed(numbers[0]), numbers.back()};

  Series replicates = dots(colour_of(0, 190), 8);
  for (size_t replicate = 0; replicate < study.replicates.size(); ++replicate)
    replicates.points.push_back({placed(study.conditions[study.replicates[replicate].condition].number.value_or(0)),
                                 comparison.replicate_means[replicate]});
  Series fit{"", {}, {kInk, 3}};
  for (int step = 0; step <= 100; ++step) {
    const double x = is_log ? span.low * std::pow(span.high / span.low, step / 100.0) : span.at(step / 100.0);
    fit.points.push_back({x, trend.at(x)});
  }
  Plot plot{.x = {study.unit.empty() ? study.design.by : fmt::format("{} ({})", study.design.by, study.unit), is_log,
                  is_log ? Interval{span.low / 1.5, span.high * 1.5} : Interval{span.at(-0.05), span.at(1.05)}},
            .y = {comparison.measure->label(), false, range_of(comparison)},
            .series = {replicates, fit},
            .has_grid = false};
  if (is_log) plot.x.ticks = dose_ticks(study, zero);
  return picture_of(plot, 900, kHeight, kText);
}

}  // namespace annflim
