#pragma once

#include "deploy/cuda/backend.h"
#include "deploy/cuda/runtime.h"

namespace annflim::cuda {

/// Writes the binned histograms of some pixels, `pitch` floats apart. The photons point to the card.
void make_histograms(const PhotonBatch& photons, size_t pixels, size_t pitch, float* histograms, const Stream& stream);

}  // namespace annflim::cuda
