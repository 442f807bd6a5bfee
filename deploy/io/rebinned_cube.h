#pragma once

#include <memory>

#include "deploy/io/cube.h"

namespace annflim {

/// Sums each `factor` neighbouring bins. Those that are left over at the end are dropped.
std::unique_ptr<Cube> rebinned(std::unique_ptr<Cube> cube, size_t factor);

}  // namespace annflim
