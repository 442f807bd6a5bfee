#pragma once

#include "deploy/core/buffer.h"
#include "imaging/cells/rays.h"
#include "imaging/common/volume.h"

namespace annflim::imaging {

/// Sets the bits of the pixels that lie below their limit, and clears the others.
void mark_dark(const float* frame, const float* limits, Extent extent, BitWord* bits);

Wall find_wall(const Patch& patch, Buffer& memory);

}  // namespace annflim::imaging
