#include "deploy/calibrate/tac_range.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace annflim {

std::vector<IndexRange> find_pulses(std::span<const double> decay) {
  constexpr size_t kMostGroups = 256;
  const size_t step = (decay.size() + kMostGroups - 1) / kMostGroups;
  std::vector<double> sums;
  for (size_t first = 0; step > 0 && first + step <= decay.size(); first += step) {
    const auto group = decay.subspan(first, step);
    sums.push_back(std::reduce(group.begin(), group.end()));
  }
  std::vector<IndexRange> pulses{{0, decay.size()}};
  if (sums.size() < 16) return pulses;
  const double floor = std::ranges::min(sums);
  const double least_rise = (std::ranges::max(sums) - floor) / 10;
  const auto stands_out = [&](double high, double low) {
    return high - low > std::max(least_rise, 7 * std::sqrt(high));
  };

  size_t peak = 0;
  size_t trough = 0;
  for (size_t at = 1; at < sums.size(); ++at) {
    const bool has_fallen = sums[trough] - floor < (sums[peak] - floor) / 3 && stands_out(sums[peak], sums[trough]);
    if (has_fallen && stands_out(sums[at], sums[trough])) {
      size_t top = at;
      while (top + 1 < sums.size() && sums[top + 1] > sums[top]) ++top;
      size_t half = top;
      while (2 * sums[half - 1] > sums[top] + sums[trough]) --half;
      // The foot of a pulse is about twice as long as its last half.
      const size_t foot = half - std::min(half - peak, 2 * (top - half) + 3);
      // Closer than that, it is an echo within the instrument's response.
      if (foot - peak > 4 * (top - half + 1)) {
        pulses.back().end = foot * step;
        pulses.push_back({foot * step, decay.size()});
      }
      peak = trough = at = top;
    } else if (sums[at] > sums[peak]) {
      peak = trough = at;
    } else if (sums[at] <= sums[trough]) {
      trough = at;
    }
  }
  return pulses;
}

}  // namespace annflim
