#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "deploy/io/cube.h"

namespace annflim {

/// What turns a camera's levels into photons. Levels and dark counts are those of one frame.
struct Camera {
  SharedGates gates;          ///< In the order of their starts; null for even bins.
  std::vector<size_t> order;  ///< The image of each of those; empty if they are in order.
  double gain = 1;            ///< Levels for each photon.
  double offset = 0;
  double binary_frames = 0;  ///< 0 unless each value counts one-bit frames.
  std::vector<float> dark;   ///< In photons: empty, or one for each pixel, or for each of its images.
  /// Photons whose noise is that of the dark counts and of the read-out. Each value is given them, and so is the model.
  double pedestal = 0;
  std::vector<uint8_t> is_blind;  ///< Empty, or for each pixel whether it is hot or has no reference.
  /// Of phase steps: empty, or for each pixel what calibrates its first Fourier coefficient. One may serve all.
  std::vector<std::complex<float>> calibration;
  double excess_noise = 1;  ///< The variance of the photons over Poisson's.

  bool changes_counts() const {
    return !order.empty() || gain != 1 || offset != 0 || binary_frames > 0 || !dark.empty() || pedestal > 0 ||
           !calibration.empty();
  }
  Camera without_pedestal() const {
    Camera plain = *this;
    plain.pedestal = 0;
    return plain;
  }
};

/// `levels` is the sum of so many frames. A pixel that is blind, or that saw a photon in every one-bit frame, gets
/// none. Throws unless the cube has the pixels that the camera was measured for.
std::unique_ptr<Cube> as_photons(std::unique_ptr<Cube> levels, std::shared_ptr<const Camera> camera, size_t frames);

/// The sum of a parallel and a perpendicular channel, in which the molecules' rotation does not show.
struct TotalEmission {
  std::array<float, 2> weights;
  ptrdiff_t lag_bins = 0;  ///< By which the second comes later.

  /// Bins that the second channel lacks come from its other end, as they would in a whole period.
  template <class First, class Second, class Target>
  void add(const First* parallel, const Second* perpendicular, size_t bins, Target* total) const {
    const auto whole = static_cast<ptrdiff_t>(bins);
    for (ptrdiff_t bin = 0, other = (lag_bins % whole + whole) % whole; bin < whole;
         ++bin, other = other + 1 < whole ? other + 1 : 0)
      total[bin] =
          weights[0] * static_cast<Target>(parallel[bin]) + weights[1] * static_cast<Target>(perpendicular[other]);
  }
};

std::unique_ptr<Cube> summed(std::array<std::unique_ptr<Cube>, 2> pair, const TotalEmission& total);

}  // namespace annflim
