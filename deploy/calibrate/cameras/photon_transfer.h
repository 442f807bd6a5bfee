#pragma once

// A camera's noise, from how neighbouring pixels differ.

#include <optional>
#include <vector>

#include "deploy/io/cube.h"

namespace annflim {

/// Squares of 2 x 2 pixels from all over an image.
struct PixelSquares {
  size_t bins = 0;
  std::vector<double> levels;  ///< (square, bin): the mean of the four.
  std::vector<double>
      differences;             ///< Likewise (a - b - c + d) / 2, which has one pixel's noise and none of a gradient.
  double least = 0, most = 0;  ///< Of all single values.
  double mean_square_below_zero = 0;
  bool are_whole = true;

  static PixelSquares of(Cube& cube);
};

/// The photon transfer curve: the variance is gain (level - offset).
struct PhotonTransfer {
  double gain, gain_sigma;
  double offset, offset_sigma;
};

/// Nothing where the image has too few pixels, or too few levels for an offset that is not given.
std::optional<PhotonTransfer> fit_photon_transfer(const PixelSquares& squares, std::optional<double> offset);

/// Of counts whose variance is binomial, and clearly below Poisson's where they are bright.
std::optional<double> find_binary_frames(const PixelSquares& squares);

}  // namespace annflim
