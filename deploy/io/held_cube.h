#pragma once

#include <cstdint>
#include <memory>

#include "deploy/io/cube.h"

namespace annflim {

/// For a cube whose every read goes through the whole file. It reads as many rows at once as `memory_bytes` hold,
/// and hands them out from there.
std::unique_ptr<Cube> held_in_bands(std::unique_ptr<Cube> costly, uint64_t memory_bytes);

}  // namespace annflim
