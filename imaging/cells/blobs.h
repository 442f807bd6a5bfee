#pragma once

#include "deploy/core/interval.h"
#include "imaging/cells/rays.h"
#include "imaging/common/volume.h"

namespace annflim::imaging {

struct Blob {
  IndexRange x, y;
};

/// Opens the dark pixels in place with a square of 2 x 2, since a larger one would erase a thin wall. Then adds a box
/// around each group that empty rows or columns set apart.
void find_blobs(BitWord* bits, Extent extent, std::vector<Blob>& blobs);

}  // namespace annflim::imaging
