#include "deploy/decay/response.h"
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace annflim {

Response::Response(size_t bins, std::span<const IndexRange> groups) : bins_(bins), rows_(groups.size()) {
  entries_.reserve(bins);
  for (size_t row = 0; row < rows_; ++row) entries_.push_back({row, groups[row], 1});
}

void Response::add_box(size_t row, Interval open, double weight) {
  const auto first = std::min(static_cast<size_t>(open.low), bins_ - 1);
  const auto last = std::min(static_cast<size_t>(open.high), bins_ - 1);
  entries_.push_back(
      {row, {first, first + 1}, weight * (std::min(open.high, static_cast<double>(first + 1)) - open.low)});
  if (last == first) return;
  entries_.push_back({row, {first + 1, last}, weight});
  entries_.push_back({row, {last, last + 1}, weight * (open.high - static_cast<double>(last))});
}

Response Response::of_gates(const Gates& gates, IndexRange chosen, size_t bins, Interval grid_ns, bool repeats) {
  Response map(bins, {});
  map.rows_ = chosen.size();
  map.has_long_runs_ = !gates.are_phases();
  const auto whole = static_cast<double>(bins);
  const double longest = std::ranges::max(gates.all, {}, &Gate::exposure).exposure;
  for (size_t row = 0; row < map.rows_; ++row) {
    const Gate& gate = gates.all[chosen.begin + row];
    const double weight = gate.exposure / longest;
    double from = (gate.start_ns - grid_ns.low) / grid_ns.span() * whole;
    if (gates.are_phases()) {
      for (size_t bin = 0; bin < bins; ++bin) {
        const double phase = 2 * std::numbers::pi * (static_cast<double>(bin) + 0.5 - from) / whole;
        map.entries_.push_back(
            {row, {bin, bin + 1}, (1 + gates.modulation * std::cos(phase)) / static_cast<double>(map.rows_)});
      }
      continue;
    }
    double width = gate.width_ns / grid_ns.span() * whole;
    if (repeats) {
      from -= whole * std::floor(from / whole);
      map.entries_.push_back({row, {0, bins}, weight * std::floor(width / whole)});
      width = std::fmod(width, whole);
      if (from + width > whole) map.add_box(row, {0, from + width - whole}, weight);
    }
    map.add_box(row, {std::max(from, 0.0), std::min(from + width, whole)}, weight);
  }
  return map;
}

Response Response::rebinning(size_t bins, size_t factor) {
  if (factor == 1) return Response(bins);
  std::vector<IndexRange> groups(bins / factor);
  for (size_t row = 0; row < groups.size(); ++row) groups[row] = {row * factor, (row + 1) * factor};
  return {bins, groups};
}

std::vector<double> Response::operator()(std::span<const double> on_grid) const {
  if (is_identity_) return {on_grid.begin(), on_grid.end()};
  std::vector<double> values(on_grid.size() / bins_ * rows_);
  std::vector<double> running(has_long_runs_ ? bins_ + 1 : 0);
  for (size_t column = 0; column < on_grid.size() / bins_; ++column) {
    const double* own = &on_grid[column * bins_];
    if (has_long_runs_) std::partial_sum(own, own + bins_, running.begin() + 1);
    for (const auto& [row, bins, weight] : entries_)
      values[column * rows_ + row] +=
          weight * (has_long_runs_ ? running[bins.end] - running[bins.begin]
                                   : std::accumulate(own + bins.begin, own + bins.end, 0.0));
  }
  return values;
}

std::vector<double> Response::transposed(std::span<const double> of_rows) const {
  if (is_identity_) return {of_rows.begin(), of_rows.end()};
  std::vector<double> of_bins(bins_);
  for (const auto& [row, bins, weight] : entries_) {
    for (size_t bin = bins.begin; bin < bins.end; ++bin) of_bins[bin] += weight * of_rows[row];
  }
  return of_bins;
}

std::vector<double> Response::row_weights(std::span<const double> of_bins) const {
  std::vector<double> of_rows = (*this)(of_bins);
  const std::vector<double> widths = (*this)(std::vector<double>(bins_, 1));
  for (size_t row = 0; row < rows_; ++row) of_rows[row] /= widths[row];
  return of_rows;
}

}  // namespace annflim
