#include "deploy/report/result_plots.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "deploy/core/statistics.h"
#include "deploy/render/plot.h"
#include "deploy/report/responses.h"

namespace annflim {
namespace {

Plot trace_plot(const Table& traces, const TracedColumn& column) {
  const bool has_times = std::isfinite(traces.number(0, "time_s"));
  std::map<double, Series> by_region;
  std::map<double, Moments> by_time;
  for (size_t row = 0; row < traces.rows(); ++row) {
    const Point point{traces.number(row, has_times ? "time_s" : "image"), traces.number(row, column.heading)};
    Series& series = by_region[traces.number(row, "region")];
    series.name = traces.text(row, "name");
    series.points.push_back(point);
    by_time[point.x].add(point.y);
  }
  Plot plot{.x = {has_times ? "Time (s)" : "Image"},
            .y = {column.label},
            .has_legend = true,
            .has_grid = false,
            .legend_width = 9};
  const bool are_few = by_region.size() <= kSeriesColours.size();
  if (!are_few) {
    Series& mean = plot.series.emplace_back(Series{fmt::format("mean of {}", by_region.size()), {}, {kInk, 3.5}});
    for (const auto& [time, values] : by_time) mean.points.push_back({time, values.mean()});
  }
  for (auto& [region, series] : by_region) {
    series.stroke = are_few ? Stroke{kSeriesColours.at(2 * plot.series.size() % 6 + plot.series.size() / 3), 2.5}
                            : Stroke{{0, 114, 178, 90}, 1.5};
    series.dot_radius = are_few && by_time.size() <= 50 ? 4 : 0;
    if (!are_few) series.name.clear();
    plot.series.push_back(std::move(series));
  }
  return plot;
}

}  // namespace

Picture draw_traces(const Table& traces, std::optional<double> stimulus_s, const std::string& title) {
  const std::vector<TracedColumn> columns = traced_columns(traces);
  constexpr double kWidth = 1200;
  const double height = columns.size() > 1 ? 440 : 640;
  std::vector<Plot> plots;
  plots.reserve(columns.size());
  for (const TracedColumn& column : columns) plots.push_back(trace_plot(traces, column));
  plots.at(0).title = title;
  for (Plot& plot : plots) plot.shaded_x = stimulus_s ? std::optional(Interval{*stimulus_s, INFINITY}) : std::nullopt;
  return {kWidth, height * static_cast<double>(columns.size()), [=, plots = std::move(plots)](Surface& surface) {
            for (size_t index = 0; index < plots.size(); ++index)
              draw_plot(plots[index], {0, height * static_cast<double>(index), kWidth, height}, 20, surface);
          }};
}

}  // namespace annflim
