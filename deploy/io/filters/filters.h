#pragma once

#include <cstdint>
#include <memory>

#include "deploy/io/cube.h"
#include "deploy/io/data_file.h"

namespace annflim {

/// Sums each `factor` neighbouring bins. Those that are left over at the end are dropped.
std::unique_ptr<Cube> rebinned(std::unique_ptr<Cube> cube, size_t factor);

/// The counts that a detector without dead time would have recorded. Each bin's count is taken as a fraction of only
/// those pulses in which no photon came within `dead_time_ns` before it.
/// Throws unless the cube knows its bin width, its period and its pulses per pixel.
std::unique_ptr<Cube> without_pile_up(std::unique_ptr<Cube> cube, double dead_time_ns);

/// For counts that are all multiples of `factor`.
std::unique_ptr<Cube> divided(std::unique_ptr<Cube> cube, uint32_t factor);

/// For a cube whose every read goes through the whole file. It reads as many rows at once as `memory_bytes` hold,
/// and hands them out from there.
std::unique_ptr<Cube> held_in_bands(std::unique_ptr<Cube> costly, uint64_t memory_bytes);

/// For a file that is fitted again and again. It keeps the slices that were last read decoded, in up to `memory_bytes`.
std::unique_ptr<DataFile> with_cache(std::unique_ptr<DataFile> file, uint64_t memory_bytes);

}  // namespace annflim
