#include "deploy/compare/mean_traces.h"

#include <set>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/text_table.h"
#include "deploy/options/value_readers.h"
#include "deploy/report/responses.h"

namespace annflim {
namespace {

/// The numbers of a table that annflim has written.
Table numbers_of(const std::string& csv) {
  Table table;
  const std::vector<std::string_view> lines = split_lines(csv);
  const std::vector<std::string> headings = lines.empty() ? std::vector<std::string>() : split_cells(lines[0], ',');
  for (size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> cells = split_cells(lines[line], ',');
    for (size_t column = 0; cells.size() == headings.size() && column < cells.size(); ++column)
      table.set(line - 1, headings[column], parse_number(cells[column]).value_or(NAN));
  }
  return table;
}

double value_at(std::span<const Point> trace, double time) {
  constexpr double kSlack = 1e-4;
  const auto after = std::ranges::lower_bound(trace, time - kSlack, {}, &Point::x);
  if (after == trace.end()) return NAN;
  if (after->x <= time + kSlack) return after->y;
  if (after == trace.begin()) return NAN;
  return std::lerp(after[-1].y, after->y, (time - after[-1].x) / (after->x - after[-1].x));
}

}  // namespace

std::vector<MeanTraces> read_mean_traces(const Observations& study, const std::vector<FitRecord>& records) {
  std::vector<std::vector<Observations::Row>> rows_of(records.size());
  for (const Observations::Row& row : study.rows) rows_of[row.file].push_back(row);
  std::vector<MeanTraces> all;
  std::vector<TracedColumn> columns;
  std::vector<std::vector<std::vector<Moments>>> sums;  // (column, replicate, time)
  for (size_t file = 0; file < records.size() && study.are_regions; ++file) {
    if (!records[file].has_traces) continue;
    const Table traces =
        numbers_of(ResultReader(study.folder / utf8_path(study.results[file]).filename()).trace_table());
    const std::optional<double> stimulus_s = read_seconds(records[file].settings, "stimulus");
    const bool has_times = std::isfinite(traces.number(0, "time_s"));
    const std::string time_label = !has_times ? "Image" : stimulus_s ? "Time after the stimulus (s)" : "Time (s)";
    if (all.empty()) {
      std::set<double> times;
      for (size_t row = 0; row < traces.rows(); ++row)
        times.insert(traces.number(row, has_times ? "time_s" : "image") - stimulus_s.value_or(0));
      columns = traced_columns(traces);
      for (const TracedColumn& column : columns)
        all.push_back({column.name, column.label, time_label, {times.begin(), times.end()}});
      sums.assign(all.size(), std::vector(study.replicates.size(), std::vector<Moments>(times.size())));
    }
    for (size_t column = 0; column < all.size() && all[column].time_label == time_label; ++column) {
      std::map<uint32_t, std::vector<Point>> by_region = traces_by_region(traces, columns[column].heading);
      for (const Observations::Row& row : rows_of[file]) {
        for (size_t time = 0; time < all[column].times.size(); ++time)
          sums[column][row.replicate][time].add(
              value_at(by_region[row.region], all[column].times[time] + stimulus_s.value_or(0)));
      }
    }
  }
  for (size_t column = 0; column < all.size(); ++column) {
    all[column].means.resize(study.conditions.size());
    for (size_t time = 0; time < all[column].times.size(); ++time) {
      std::vector<double> means(study.replicates.size());
      std::ranges::transform(sums[column], means.begin(),
                             [&](const std::vector<Moments>& own) { return own[time].mean(); });
      for (size_t condition = 0; condition < study.conditions.size(); ++condition)
        all[column].means[condition].push_back(SampleMean(study.of_condition(condition, means)).estimate());
    }
  }
  return all;
}

}  // namespace annflim
