#pragma once

#include "deploy/core/photons.h"
#include "deploy/io/photons/t3_scanner.h"

namespace annflim {

/// Appends a line's photons of one detector to its row. Returns how many lie past the last bin, and are left out.
uint64_t list_line(const ScanLine& line, const ScanSetup& setup, size_t detector, size_t bins, PhotonRow& row);

}  // namespace annflim
