#include "deploy/report/responses.h"

#include <fmt/format.h>

#include <algorithm>

#include "deploy/core/statistics.h"
#include "deploy/render/map_picture.h"

namespace annflim {
namespace {

/// From so many images after the stimulus on, each is averaged with its neighbours, so that noise makes no peak.
constexpr size_t kImagesToSmooth = 12;

}  // namespace

std::vector<TracedColumn> traced_columns(const Table& traces) {
  constexpr std::string_view kStatus = "pooled_status";
  constexpr std::string_view kPooled = "pooled_";
  std::vector<TracedColumn> columns;
  for (const Table::Column& column : traces.columns()) {
    const std::string& heading = column.heading;
    if (heading.ends_with(kStatus)) {
      const std::string start = heading.substr(0, heading.size() - kStatus.size());
      const auto heading_of = [&](Quantity quantity) { return fmt::format("{}pooled_{}", start, name_of(quantity)); };
      Quantity shown = Quantity::kTauMean;
      for (const Quantity telling : {Quantity::kPattern1, Quantity::kShare1, Quantity::kFretEfficiency})
        shown = traces.has(heading_of(telling)) ? telling : shown;
      columns.push_back({heading_of(shown), start + std::string(name_of(shown)),
                         (start.empty() ? "" : start.substr(0, start.size() - 1) + ": ") + axis_label(shown)});
    } else if (heading.starts_with(kPooled) && traces.has(heading + "_total_sigma")) {
      if (const std::string name = heading.substr(kPooled.size());
          find_quantity(name).value_or(Quantity::kAnisotropy) == Quantity::kAnisotropy)
        columns.push_back({heading, name, name});
    }
  }
  return columns;
}

std::map<uint32_t, std::vector<Point>> traces_by_region(const Table& traces, const std::string& heading) {
  const std::string time = std::isfinite(traces.number(0, "time_s")) ? "time_s" : "image";
  std::map<uint32_t, std::vector<Point>> by_region;
  for (size_t row = 0; row < traces.rows(); ++row) {
    const Point point{traces.number(row, time), traces.number(row, heading)};
    const double region = traces.number(row, "region");
    if (std::isfinite(point.x + point.y) && region >= 0 && region <= UINT32_MAX)
      by_region[static_cast<uint32_t>(region)].push_back(point);
  }
  for (auto& [region, trace] : by_region) std::ranges::stable_sort(trace, {}, &Point::x);
  return by_region;
}

std::array<double, kResponseFeatures.size()> response_of(std::span<const Point> trace, double stimulus_s) {
  const std::span<const Point> later(std::ranges::lower_bound(trace, stimulus_s, {}, &Point::x), trace.end());
  Moments before;
  for (const Point& point : trace.first(trace.size() - later.size())) before.add(point.y);
  if (before.count() == 0 || later.empty()) return {before.mean(), NAN, NAN, NAN};

  std::vector<Point> changes{{0, 0}};
  for (size_t k = 0; k < later.size(); ++k) {
    Moments near;
    near.add(later[k].y);
    if (later.size() >= kImagesToSmooth && k > 0) near.add(later[k - 1].y);
    if (later.size() >= kImagesToSmooth && k > 0 && k + 1 < later.size()) near.add(later[k + 1].y);
    changes.push_back({later[k].x - stimulus_s, near.mean() - before.mean()});
  }
  const Point peak = *std::ranges::max_element(changes, {}, [](Point change) { return std::abs(change.y); });
  if (peak.y == 0) return {before.mean(), 0, NAN, NAN};
  const auto time_to = [&](double fraction) {
    const auto past = std::ranges::find_if(changes, [&](Point change) { return change.y / peak.y >= fraction; });
    return std::lerp(past[-1].x, past->x, (fraction * peak.y - past[-1].y) / (past->y - past[-1].y));
  };
  return {before.mean(), peak.y, peak.x, 0.8 * peak.y / (time_to(0.9) - time_to(0.1))};
}

}  // namespace annflim
