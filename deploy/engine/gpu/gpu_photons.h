#pragma once

#include "deploy/engine/image_estimator.h"

namespace annflim {

/// For a cube that lists its photons. The card makes the histograms, and bins them. False if the CPU is to take over.
bool fit_photons_on_gpu(Cube& cube, const ImageEstimator& estimator, ImageJob& job, const MapsView& maps,
                        const std::function<void(size_t pixels)>& on_done);

}  // namespace annflim
