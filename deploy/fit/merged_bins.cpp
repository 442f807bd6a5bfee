#include "deploy/fit/merged_bins.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/thread_pool.h"

namespace annflim {
namespace {

/// For each bin, how many may be merged there.
std::vector<int> widest_groups(std::span<const double> irf) {
  constexpr int kWidthsFromPulse = 6;
  constexpr int kFewestGroups = 20;
  const auto bins = static_cast<int>(irf.size());
  const double peak = std::ranges::max(irf);
  const auto is_in_pulse = [&](int bin) { return irf[bin] > peak / 10; };
  const auto pulse_bins =
      static_cast<int>(std::ranges::count_if(irf, [&](double fraction) { return fraction > peak / 2; }));
  std::vector<int> distances(bins);
  // A window without a pulse begins soon after one.
  for (int bin = 0, since = peak > 0 ? bins : 0; bin < bins; ++bin)
    distances[bin] = since = is_in_pulse(bin) ? 0 : since + 1;
  for (int bin = bins - 1, until = bins; bin >= 0; --bin) {
    until = is_in_pulse(bin) ? 0 : until + 1;
    distances[bin] = std::min(distances[bin] / kWidthsFromPulse, until / 2);
  }
  for (int& width : distances) width = std::max(std::min(std::max(width, pulse_bins / 4), bins / kFewestGroups), 1);
  return distances;
}

}  // namespace

MergedBins MergedBins::of(const DecayModel& model, Interval log_tau) {
  const std::vector<int> widest = widest_groups(model.scatter());
  const auto bins = static_cast<int>(model.bins());
  MergedBins merged{.first_log_tau = static_cast<float>(log_tau.low)};
  std::vector<IndexRange> groups;
  for (size_t bin = 0; bin < model.bins(); bin = groups.back().end) {
    groups.push_back({bin, std::min(bin + widest[bin], model.bins())});
    merged.ends.push_back(static_cast<int>(groups.back().end));
  }
  if (2 * merged.groups() >= model.bins()) return {};
  merged.stride = round_up(merged.groups(), 16);

  std::vector<double> of_bins(bins, 1.0 / bins);
  groups.resize(merged.stride);
  const Response merging(model.bins(), groups);
  std::ranges::copy(merging(of_bins), std::back_inserter(merged.flat));
  const auto fractions_at = [&](int row) {
    model.species(std::exp(log_tau.low + row * double{kLogStep}), of_bins);
    return merging(of_bins);
  };
  std::vector<double> below = fractions_at(-1);
  std::vector<double> here = fractions_at(0);
  for (int row = 0; row <= log_tau.span() / kLogStep + 1; ++row) {
    const std::vector<double> above = fractions_at(row + 1);
    merged.fractions.resize(merged.fractions.size() + 3 * merged.stride);
    float* powers = &merged.fractions[row * 3 * merged.stride];
    // Products of less would be subnormal, and slow.
    for (size_t group = 0; group < merged.groups(); ++group) {
      if (here[group] < 1e-12) continue;
      powers[group] = static_cast<float>(here[group]);
      powers[merged.stride + group] = static_cast<float>((above[group] - below[group]) / (2 * kLogStep));
      powers[2 * merged.stride + group] =
          static_cast<float>((above[group] - 2 * here[group] + below[group]) / (2 * kLogStep * kLogStep));
    }
    below = std::exchange(here, above);
  }
  return merged;
}

}  // namespace annflim
