#pragma once

#include <array>

#include "deploy/diagnostics/log.h"
#include "imaging/deconvolve/problem.h"

namespace annflim::imaging {

/// A point spread function of sum 1, and where its centre lies, as (z, y, x).
struct Psf {
  Volume volume;
  std::array<size_t, 3> centre;
};

/// From full widths at half maximum in voxels, as (z, y, x). A width of 0 does not blur that axis.
Psf gaussian_psf(const std::array<double, 3>& fwhm);

/// Its centre is its brightest voxel. Throws, naming the file, on one without light.
Psf measured_psf(Volume volume, const std::string& name, Log& log);

/// Pads the stack for this PSF. Throws on a size past the limit.
Deconvolution pose_problem(const Volume& recorded, const Psf& psf, float background);

}  // namespace annflim::imaging
