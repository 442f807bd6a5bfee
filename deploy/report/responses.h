#pragma once

#include <array>
#include <map>
#include <span>

#include "deploy/core/outline.h"
#include "deploy/core/table.h"

// What is read off the traces of a time series.

namespace annflim {

struct TracedColumn {
  std::string heading;  ///< "nadh.pooled_tau_mean"
  std::string name;     ///< "nadh.tau_mean"
  std::string label;
};

/// The most telling quantity of each channel, and all derived ones.
std::vector<TracedColumn> traced_columns(const Table& traces);

/// Against the time in seconds, or else against the image's number. Without the images that have no value.
std::map<uint32_t, std::vector<Point>> traces_by_region(const Table& traces, const std::string& heading);

/// Each starts the heading of a column, as in response_tau_mean.
constexpr std::array<std::string_view, 4> kResponseFeatures{"baseline", "response", "time_to_peak", "rate"};

/// In that order: the mean before the stimulus; the largest change from it afterwards, with its sign; the seconds
/// until then; and the change a second, between 10% and 90% of it. NaN for what the trace does not reach.
std::array<double, kResponseFeatures.size()> response_of(std::span<const Point> trace, double stimulus_s);

}  // namespace annflim
