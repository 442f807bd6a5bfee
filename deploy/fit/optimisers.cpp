#include "deploy/fit/optimisers.h"

#include <boost/math/tools/minima.hpp>

#include <cmath>

#include "deploy/core/dense_algebra.h"

namespace annflim {

double LevenbergMarquardt::advance(Quadratic at_trial) {
  const bool is_better = at_trial.cost < at_best.cost || at_best.curvature.empty();
  if (is_better) {
    best = trial;
    at_best = std::move(at_trial);
  }
  damping = is_better ? damping / 5 : std::max(10 * damping, 0.1);
  const std::vector<double>& downhill = at_best.negative_gradient;
  std::vector<double> damped = at_best.curvature;
  for (size_t k = 0; k < best.size(); ++k) {
    const bool is_bound_active = downhill[k] < 0 ? best[k] <= bounds[k].low : best[k] >= bounds[k].high;
    double& diagonal = damped[k * best.size() + k];
    diagonal = is_bound_active ? 1e30 : std::max(diagonal, 0.0) * (1 + damping) + 1e-2;
  }
  const std::vector<double> step = solve_positive(damped, downhill);
  for (size_t k = 0; k < best.size(); ++k) trial[k] = bounds[k].clamp(best[k] + std::clamp(step[k], -0.5, 0.5));
  return dot(step, downhill);
}

Minimum minimise(const std::function<double(double)>& cost, Interval range, int points, double tolerance,
                 ThreadPool* threads) {
  std::vector<Minimum> scan(points);
  parallel_for(threads, scan.size(), [&](size_t point, size_t /*worker*/) {
    const double at = range.at(static_cast<double>(point) / (points - 1));
    scan[point] = {at, cost(at)};
  });
  Minimum best{range.at(0.5), std::numeric_limits<double>::infinity()};
  for (const Minimum& point : scan) best = point.value < best.value ? point : best;
  const double step = range.span() / (points - 1);
  const Interval bracket{range.clamp(best.at - step), range.clamp(best.at + step)};
  // Boost's tolerance is relative, so it searches around zero.
  const auto [place, value] = boost::math::tools::brent_find_minima(
      [&](double from_middle) { return cost(bracket.at(0.5 + from_middle)); }, -0.5, 0.5,
      static_cast<int>(std::max(std::log2(bracket.span() / tolerance), 1.0)) + 2);
  return value < best.value ? Minimum{bracket.at(0.5 + place), value} : best;
}

}  // namespace annflim
