#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/core/thread_pool.h"

namespace annflim {

/// A cost near some parameters, to second order. It is half of a deviance, so that its curvature is information.
struct Quadratic {
  double cost = std::numeric_limits<double>::infinity();
  std::vector<double> negative_gradient, curvature;
};

/// Within bounds, for the problems that are not those of one pixel. It takes one evaluation at a time, so that many
/// searches can share a pass over the data. The parameters are logarithms, and no step changes one by more than 0.5.
struct LevenbergMarquardt {
  std::vector<double> trial;  ///< Where the cost is wanted next.
  std::vector<Interval> bounds;
  std::vector<double> best = trial;
  Quadratic at_best;
  double damping = 1e-4;

  /// Takes the cost at `trial`, and sets the next one. Returns the reduction in deviance that this promises.
  double advance(Quadratic at_trial);
};

struct Minimum {
  double at;
  double value;
};

/// Scans `points` evenly over `range`, and narrows in on the lowest by Brent's method down to `tolerance`.
/// With `threads`, the scan calls `cost` from all of them.
Minimum minimise(const std::function<double(double)>& cost, Interval range, int points, double tolerance,
                 ThreadPool* threads = nullptr);

}  // namespace annflim
