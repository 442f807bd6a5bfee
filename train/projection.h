#pragma once

#include <vector>

#include "deploy/network/experiment_json.h"

namespace annflim {

/// The `columns` weightings of the bins that keep most of what a histogram says about its decay: (columns, bins).
std::vector<float> informative_projection(const Experiment& experiment, size_t columns);

}  // namespace annflim
