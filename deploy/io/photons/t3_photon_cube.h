#pragma once

#include "deploy/core/photons.h"
#include "deploy/io/cube.h"
#include "deploy/io/photons/t3_scanner.h"

namespace annflim {

/// Goes through a recording, and gives each line with its row of the image.
using LineWalk = std::function<void(const std::function<void(const ScanLine& line, size_t row)>&)>;

/// One detector's photons. If they are too many to hold, each band of rows walks through the lines again.
std::unique_ptr<Cube> open_photons(CubeInfo info, const ScanSetup& setup, size_t detector, const LineWalk& walk,
                                   uint64_t memory_bytes, uint64_t& late_photons);

/// Appends a line's photons of one detector to its row. Returns how many lie past the last bin, and are left out.
uint64_t list_line(const ScanLine& line, const ScanSetup& setup, size_t detector, size_t bins, PhotonRow& row);

}  // namespace annflim
