#include "deploy/core/time_axis.h"

#include <algorithm>
#include <cmath>

namespace annflim {

Interval TimeAxis::time_ns(IndexRange range) const {
  if (!gates || range.size() == 0)
    return {static_cast<double>(range.begin) * bin_width_ns, static_cast<double>(range.end) * bin_width_ns};
  Interval open{gates->all[range.begin].start_ns, -INFINITY};
  for (size_t bin = range.begin; bin < range.end; ++bin)
    open.high = std::max(open.high, gates->all[bin].start_ns + gates->all[bin].width_ns);
  return open;
}

double TimeAxis::finest_ns() const {
  constexpr double kPartsOfSpan = 250;
  return gates ? std::min(bin_width_ns, time_ns({0, bins}).span() / kPartsOfSpan) : bin_width_ns;
}

IndexRange TimeAxis::bins_in(Interval time_ns) const {
  if (gates) {
    const auto before = [&](double until_ns) {
      return static_cast<size_t>(
          std::ranges::count_if(gates->all, [&](const Gate& gate) { return gate.start_ns < until_ns; }));
    };
    return {before(time_ns.low - 1e-9), before(time_ns.high + 1e-9)};
  }
  const auto last = static_cast<double>(bins);
  const double begin = std::clamp(std::ceil(time_ns.low / bin_width_ns - 0.5), 0.0, last);
  const double end = std::clamp(std::floor(time_ns.high / bin_width_ns - 0.5) + 1, begin, last);
  return {static_cast<size_t>(begin), static_cast<size_t>(end)};
}

}  // namespace annflim
