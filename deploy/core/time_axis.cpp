#include "deploy/core/time_axis.h"

#include <algorithm>
#include <cmath>

namespace annflim {

IndexRange TimeAxis::bins_in(Interval time_ns) const {
  const auto last = static_cast<double>(bins);
  const double begin = std::clamp(std::ceil(time_ns.low / bin_width_ns - 0.5), 0.0, last);
  const double end = std::clamp(std::floor(time_ns.high / bin_width_ns - 0.5) + 1, begin, last);
  return {static_cast<size_t>(begin), static_cast<size_t>(end)};
}

}  // namespace annflim
