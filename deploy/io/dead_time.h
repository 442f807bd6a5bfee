#pragma once

#include <memory>

#include "deploy/io/cube.h"

namespace annflim {

/// The counts that a detector without dead time would have recorded. Each bin's count is taken as a fraction of only
/// those pulses in which no photon came within `dead_time_ns` before it.
/// Throws unless the cube knows its bin width, its period and its pulses per pixel.
std::unique_ptr<Cube> without_pile_up(std::unique_ptr<Cube> cube, double dead_time_ns);

}  // namespace annflim
