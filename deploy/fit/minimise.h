#pragma once

#include <functional>

#include "deploy/core/interval.h"

namespace annflim {

struct Minimum {
  double at;
  double value;
};

/// Scans `points` evenly over `range`, and narrows in on the lowest by Brent's method down to `tolerance`.
Minimum minimise(const std::function<double(double)>& cost, Interval range, int points, double tolerance);

}  // namespace annflim
