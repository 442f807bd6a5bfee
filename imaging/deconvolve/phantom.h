#pragma once

#include <array>

#include "imaging/common/volume.h"

namespace annflim::imaging {

struct BlurredPhantom {
  Volume truth, recorded;
};

/// Soft beads and threads, each blurred by formula for a Gaussian PSF of these widths, with Poisson noise.
BlurredPhantom blurred_phantom(Extent extent, const std::array<double, 3>& fwhm, double background);

/// The root of the summed squares of the difference, over that of the truth.
double relative_error(std::span<const float> values, const Volume& truth);

}  // namespace annflim::imaging
