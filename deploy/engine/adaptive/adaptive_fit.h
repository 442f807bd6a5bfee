#pragma once

#include "deploy/engine/adaptive/adaptive_image.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/sums_fitter.h"

namespace annflim {

/// The sum of an image's own counts, in the pixels that have an estimate.
std::vector<double> decay_of_fitted(Cube& cube, const Maps& maps, ThreadPool& pool);

/// Like keep_pixels.
KeptPixels keep_binned_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                              ThreadPool& pool);

/// Like fit_image, of inputs that were reduced with `sums_for` the plan.
Result fit_adaptively(BinningInputs inputs, const Plan& plan, ThreadPool& pool, const Progress& progress = {});

}  // namespace annflim
