#include "deploy/fit/levenberg_marquardt.h"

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

}  // namespace annflim
