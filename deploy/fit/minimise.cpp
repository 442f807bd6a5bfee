#include "deploy/fit/minimise.h"

#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <limits>

namespace annflim {

Minimum minimise(const std::function<double(double)>& cost, Interval range, int points, double tolerance) {
  Minimum best{range.at(0.5), std::numeric_limits<double>::infinity()};
  for (int point = 0; point < points; ++point) {
    const double at = range.at(static_cast<double>(point) / (points - 1));
    if (const double value = cost(at); value < best.value) best = {at, value};
  }
  const double step = range.span() / (points - 1);
  const Interval bracket{range.clamp(best.at - step), range.clamp(best.at + step)};
  // Boost's tolerance is relative, so it searches around zero.
  const auto [place, value] = boost::math::tools::brent_find_minima(
      [&](double from_middle) { return cost(bracket.at(0.5 + from_middle)); }, -0.5, 0.5,
      static_cast<int>(std::max(std::log2(bracket.span() / tolerance), 1.0)) + 2);
  return value < best.value ? Minimum{bracket.at(0.5 + place), value} : best;
}

}  // namespace annflim
