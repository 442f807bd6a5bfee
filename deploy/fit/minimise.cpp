#include "deploy/fit/minimise.h"

#include <limits>
#include <numbers>

namespace annflim {

Minimum minimise(const std::function<double(double)>& cost, Interval range, int points, double tolerance) {
  Minimum best{range.at(0.5), std::numeric_limits<double>::infinity()};
  for (int point = 0; point < points; ++point) {
    const double at = range.at(static_cast<double>(point) / (points - 1));
    if (const double value = cost(at); value < best.value) best = {at, value};
  }
  const double step = range.span() / (points - 1);
  Interval bracket{range.clamp(best.at - step), range.clamp(best.at + step)};
  while (bracket.span() > tolerance) {
    const bool go_up = best.at < bracket.at(0.5);
    const double at = best.at + (2 - std::numbers::phi) * ((go_up ? bracket.high : bracket.low) - best.at);
    if (const double value = cost(at); value < best.value) {
      (go_up ? bracket.low : bracket.high) = best.at;
      best = {at, value};
    } else {
      (go_up ? bracket.high : bracket.low) = at;
    }
  }
  return best;
}

}  // namespace annflim
