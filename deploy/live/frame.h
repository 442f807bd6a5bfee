#pragma once

#include <string>
#include <vector>

#include "deploy/io/cube.h"

namespace annflim {

/// Counts that have just come. A frame of a scan is nearly empty.
struct Frame {
  CubeInfo info;
  PhotonList photons;
  std::vector<std::vector<double>> counts;  ///< What each of them is worth; empty where that is 1.

  std::string file;  ///< In a folder.

  static Frame of(Cube& cube);
  double count(size_t row, size_t index) const { return counts.empty() ? 1 : counts[row][index]; }
  /// Adds the sum of its pixels, but for those that are 1 in `outside`, which may be empty.
  void add_to(std::vector<double>& decay, std::span<const Status> outside) const;
};

/// These place a pulse to a fraction of a bin.
constexpr double kCalibrationPhotons = 20'000;

/// Whether a calibration on this sum of pixels is good enough to keep. One on dark counts is not.
bool can_calibrate_on(std::span<const double> decay);

}  // namespace annflim
