#include "deploy/calibrate/tac_range.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// How many bins at the start of `inward`, which holds nothing of the pulse, leave the trend of those behind them.
size_t count_ragged(const std::vector<double>& inward, size_t most) {
  const size_t reach = std::min(most, inward.size() / 3);
  if (reach == 0) return 0;
  // Medians, which the ragged bins themselves cannot move.
  const auto level = [&](size_t first) {
    const auto bins = std::span(inward).subspan(first, 2 * reach);
    return quantile({bins.begin(), bins.end()}, 0.5);
  };
  const double near = level(0);
  const double far = level(reach);
  if (near < 5 || far < 5) return 0;

  size_t ragged = 0;
  for (size_t bin = 0; bin < reach && bin < ragged + 2; ++bin) {
    const double expected =
        near * std::pow(near / far, 1 - (static_cast<double>(bin) + 0.5) / static_cast<double>(reach));
    const double trend_error = expected * std::abs(std::log(near / far)) / 2;
    if (std::abs(inward[bin] - expected) > std::max(3.5 * std::sqrt(expected), 0.06 * expected + trend_error))
      ragged = bin + 1;
  }
  return ragged;
}

}  // namespace

IndexRange find_tac_range(std::span<const double> decay) {
  IndexRange live{0, decay.size()};
  // Stray counts lie in dead bins too: next to nothing, directly beside a high level.
  const auto is_dead = [&](size_t bin, size_t inner) { return decay[bin] == 0 || decay[bin] < 1e-3 * decay[inner]; };
  while (live.size() > 1 && is_dead(live.begin, live.begin + 1)) ++live.begin;
  while (live.size() > 1 && is_dead(live.end - 1, live.end - 2)) --live.end;
  if (live.size() == 0 || decay[live.begin] == 0) return {};

  const auto counts = decay.subspan(live.begin, live.size());
  const auto peak = static_cast<ptrdiff_t>(find_peak(counts));
  const double rise = find_rise(counts);
  // The foot of the pulse is about as long as its last half.
  const auto foot = static_cast<ptrdiff_t>(std::max(rise - 2 * (static_cast<double>(peak) + 0.5 - rise), 0.0));
  const size_t most = std::max<size_t>(live.size() / 24, 2);
  live.begin += count_ragged({counts.begin(), counts.begin() + std::min(foot, peak)}, most);
  // The rise of the pulse with which the recording starts.
  if (counts.size() > 3 && counts[0] > counts[peak] / 2 && counts.back() > counts[0] / 10 &&
      counts.back() < counts[0] && counts.back() > 1.5 * counts.end()[-3] && counts.end()[-2] > 1.1 * counts.end()[-3])
    return live;
  live.end -= count_ragged({counts.rbegin(), counts.rend() - peak - 1}, most);
  return live;
}

size_t find_peak(std::span<const double> decay) {
  const double highest = std::ranges::max(decay);
  const auto reach = std::min(static_cast<size_t>(std::sqrt(100 / std::max(highest, 1.0))), decay.size() / 64);
  size_t peak = 0;
  double best = -1;
  for (size_t bin = 0; bin < decay.size(); ++bin) {
    double sum = 0;
    for (size_t at = bin - std::min(bin, reach); at <= std::min(bin + reach, decay.size() - 1); ++at) sum += decay[at];
    if (sum <= best) continue;
    best = sum;
    peak = bin;
  }
  return peak;
}

Instrument tail_of(const Instrument& instrument, std::span<const double> decay) {
  const IndexRange window = instrument.window;
  return {.axis = instrument.axis,
          .window = {window.begin + find_peak(decay.subspan(window.begin, window.size())), window.end},
          .period_ns = instrument.period_ns,
          .channel = instrument.channel};
}

bool shows_rise(const Instrument& instrument, std::span<const double> decay) {
  const std::span<const double> counts = decay.subspan(instrument.window.begin, instrument.window.size());
  const size_t peak = find_peak(counts);
  const auto is_low = [&](double count) { return count < 0.6 * counts[peak]; };
  // Over a whole period, the rise may lie at the other end.
  const bool rises_at_end =
      instrument.window_ns().span() > 0.98 * instrument.period_ns.value_or(INFINITY) &&
      counts.back() > 2 * std::ranges::min(counts) + threshold::kSigmas * std::sqrt(counts.back());
  return std::reduce(counts.begin(), counts.end()) >= threshold::kPhotonsForShift &&
         (rises_at_end || std::ranges::any_of(counts.first(peak), is_low));
}

double find_rise(std::span<const double> decay) {
  size_t bin = find_peak(decay);
  const double half = (decay[bin] + quantile({decay.begin(), decay.end()}, 0.1)) / 2;
  while (bin > 0 && decay[bin - 1] > half) --bin;
  const double below = bin > 0 ? decay[bin - 1] : 0;
  return static_cast<double>(bin) + 0.5 - (decay[bin] > below ? (decay[bin] - half) / (decay[bin] - below) : 0);
}

std::optional<double> find_rise_ns(const Instrument& instrument, std::span<const double> decay) {
  // A tail fit's window starts after the rise. Another laser's pulse lies farther back than this.
  Instrument wider{.axis = instrument.axis, .window = instrument.window};
  wider.window.begin -= std::min(wider.window.begin, wider.window.size() / 4);
  const std::span<const double> counts = decay.subspan(wider.window.begin, wider.window.size());
  if (!shows_rise(wider, decay) || std::ranges::max(counts) < 50) return std::nullopt;
  return (static_cast<double>(wider.window.begin) + find_rise(counts)) * instrument.axis.bin_width_ns;
}

}  // namespace annflim
