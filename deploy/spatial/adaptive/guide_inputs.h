#pragma once

#include "deploy/spatial/adaptive/photon_image.h"

namespace annflim {

/// Fills guide::kInputs values for each pixel of some rows, which lie `row_floats` apart.
void fill_guide_inputs(const PhotonImage& image, IndexRange rows, float* inputs, size_t row_floats);

}  // namespace annflim
