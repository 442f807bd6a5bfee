#include "deploy/decay/irf_floor.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "deploy/core/statistics.h"

namespace annflim {
namespace {

IndexRange nonzero_range(std::span<const double> counts) {
  IndexRange range{0, counts.size()};
  while (range.size() > 0 && counts[range.begin] == 0) ++range.begin;
  while (range.size() > 0 && counts[range.end - 1] == 0) --range.end;
  return range;
}

struct Plateau {
  IrfFloor floor;
  size_t bins = 0;
};

/// The bins up to `ceiling`. Their noise comes from second differences, so a smooth flank shows none.
Plateau plateau_below(std::span<const double> counts, double ceiling) {
  Moments level;
  Moments second_differences;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] > ceiling) continue;
    level.add(counts[bin]);
    if (bin >= 2 && counts[bin - 1] <= ceiling && counts[bin - 2] <= ceiling) {
      second_differences.add(counts[bin] - 2 * counts[bin - 1] + counts[bin - 2]);
    }
  }
  return {{level.mean(), second_differences.count() > 0 ? second_differences.rms() / std::sqrt(6.0) : 0},
          level.count()};
}

/// The smallest step above the lowest value: one count, in a recording so sparse that most bins are empty.
double first_step(std::span<const double> counts) {
  double step = std::ranges::max(counts);
  for (const double count : counts) {
    if (count > 0) step = std::min(step, count);
  }
  return std::ranges::min(counts) == 0 ? step : 0;
}

}  // namespace

IrfFloor find_floor(const Irf& recorded) {
  const IndexRange live = nonzero_range(recorded.counts);
  const auto counts = std::span(recorded.counts).subspan(live.begin, live.size());
  if (counts.empty()) return {};
  const auto peak = std::ranges::max_element(counts);
  const double slack = std::max(1e-6 * *peak, std::min(2 * first_step(counts), 0.01 * *peak));

  double ceiling = quantile({counts.begin(), counts.end()}, 0.5) + slack;
  Plateau plateau;
  for (int round = 0; round < 50; ++round) {
    plateau = plateau_below(counts, ceiling);
    ceiling = plateau.floor.level + 3.5 * plateau.floor.noise + slack;
  }
  if (plateau.bins < std::max<size_t>(6, counts.size() / 5) || plateau.floor.level > *peak / 2) return {};
  // A floor would lie under the bins before the pulse too. Where those are empty, the flat part is a slow tail.
  const auto before_pulse = std::count_if(counts.begin(), peak, [&](double count) { return count <= ceiling; });
  // In a short stretch between empty bins, it is the pulse's own flanks.
  const bool is_flank = 3 * live.size() < recorded.counts.size() &&
                        static_cast<double>(before_pulse) * recorded.bin_width_ns < 1.5 * recorded.fwhm_ns();
  if (live.begin >= 3 && (before_pulse < 3 || is_flank)) return {};
  return plateau.floor;
}

Irf without_floor(const Irf& recorded, IrfFloor floor) {
  const IndexRange live = nonzero_range(recorded.counts);
  Irf irf = recorded;
  std::ranges::fill(irf.counts, 0.0);
  const auto excess = [&](size_t bin) { return recorded.counts[bin] - floor.level; };
  // Few counts have a longer upper tail than a Gaussian; noise^2 / level is the size of one count.
  const double margin = floor.level > 0 ? 2 * std::min(floor.noise * floor.noise / floor.level, 2 * floor.noise) : 0;

  // Strong bins, and their flanks down to the noise, are kept as they are.
  for (size_t bin = live.begin; bin < live.end; ++bin) {
    if (irf.counts[bin] > 0 || excess(bin) <= 5 * floor.noise + margin) continue;
    for (size_t at = bin; at < live.end && excess(at) > floor.noise; ++at) irf.counts[at] = excess(at);
    for (size_t at = bin; at > live.begin && excess(at - 1) > floor.noise; --at) irf.counts[at - 1] = excess(at - 1);
  }

  // Weak, wide features show only in sums of bins, and are kept as means.
  for (size_t reach = 2; reach <= live.size() / 40; reach *= 3) {
    const std::vector<double> kept = irf.counts;
    for (size_t bin = live.begin + reach; bin + reach < live.end; ++bin) {
      if (kept[bin] > 0) continue;
      Moments near;
      for (size_t at = bin - reach; at <= bin + reach; ++at) {
        if (kept[at] == 0) near.add(excess(at));
      }
      const auto bins = static_cast<double>(near.count());
      if (near.mean() * bins > 5 * floor.noise * std::sqrt(bins) + margin) irf.counts[bin] = near.mean();
    }
  }
  return irf;
}

Irf main_pulse(Irf irf) {
  const auto peak = std::ranges::max_element(irf.counts);
  std::fill(std::find(peak, irf.counts.end(), 0.0), irf.counts.end(), 0.0);
  std::fill(std::find(std::make_reverse_iterator(peak), irf.counts.rend(), 0.0), irf.counts.rend(), 0.0);
  return one_pulse(irf, std::nullopt);
}

Irf one_pulse(const Irf& irf, std::optional<double> period_ns) {
  IndexRange range = nonzero_range(irf.counts);
  if (period_ns && *period_ns / irf.bin_width_ns + 0.5 < static_cast<double>(range.size())) {
    const auto period = static_cast<size_t>(std::lround(*period_ns / irf.bin_width_ns));
    const auto peak = static_cast<size_t>(std::ranges::max_element(irf.counts) - irf.counts.begin());
    range.begin = std::clamp(peak - std::min(peak, period / 8), range.begin, range.end - period);
    range.end = range.begin + period;
  }
  const auto counts = std::span(irf.counts).subspan(range.begin, range.size());
  return {irf.start_ns + static_cast<double>(range.begin) * irf.bin_width_ns,
          irf.bin_width_ns,
          {counts.begin(), counts.end()}};
}

}  // namespace annflim
