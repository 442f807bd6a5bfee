#pragma once

#include <span>
#include <vector>

namespace annflim {

/// The x >= 0 that minimises |A x - target|. `columns` holds A, one column after another.
std::vector<double> non_negative_least_squares(std::span<const double> columns, std::span<const double> target);

}  // namespace annflim
