#pragma once

#include <span>
#include <vector>

#include "deploy/core/interval.h"

namespace annflim {

/// The bins of each pulse, from its foot to the next one's. A pulse rises by a tenth of the highest, after the one
/// before it has fallen to a third. What comes before the first belongs to it. A decay with no second one is one range.
std::vector<IndexRange> find_pulses(std::span<const double> decay);

}  // namespace annflim
