#pragma once

#include <memory>

#include "deploy/decay/instrument.h"
#include "deploy/io/cube.h"

// A pulse that comes later in one part of the field than in another.
namespace annflim {

/// From an image of the IRF, by the centroid of the pulse in each block of pixels. Null unless the variation is clear
/// and large enough to matter. `pooled` is the sum of the image, with a bin for each of its own.
std::shared_ptr<const ShiftMap> measure_shift_map(Cube& image, const Irf& pooled);

/// Moves each pixel's counts in `window` back by its shift. They are spread over three bins by a quadratic B-spline,
/// which blurs every pixel alike: by a variance of a quarter of a squared bin.
std::unique_ptr<Cube> aligned(std::unique_ptr<Cube> cube, std::shared_ptr<const ShiftMap> map, IndexRange window,
                              double bin_width_ns);

/// Convolved with a Gaussian.
Irf broadened(const Irf& irf, double variance_ns2);

}  // namespace annflim
