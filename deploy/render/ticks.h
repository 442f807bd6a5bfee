#pragma once

#include <string>
#include <vector>

#include "deploy/core/interval.h"

namespace annflim {

struct Tick {
  double value;
  std::string label;
};

/// The largest of 1, 2 and 5 times a power of ten that is not above `most`.
double round_step(double most);

/// Round values inside a range, about `wanted` of them.
std::vector<Tick> linear_ticks(Interval range, int wanted = 5);
std::vector<Tick> log_ticks(Interval range);

/// A range with round ends that holds the given one. It is never empty.
Interval round_outward(Interval range);

}  // namespace annflim
