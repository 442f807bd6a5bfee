#pragma once

#include "deploy/core/counts.h"
#include "deploy/cuda/runtime.h"
#include "deploy/maths/tables.h"

namespace annflim::cuda {

/// Histograms on the card are read 16 bytes at a time, so each starts at a multiple of that, and zeros fill the gaps.
constexpr size_t kUnitBytes = 16;

/// Some pixels, with everything in the card's memory.
struct Tile {
  const std::byte* counts;
  size_t pitch_bytes;
  SampleType type;
  size_t pixels;
  int first_bin, bins;  ///< Of the window.
  float min_photons;
  const uint32_t* mask;
  MapsView maps;
  int first_photon_bin = 0;  ///< As in a Task.

  /// Between the rows of a matrix that has a column for each pixel. Whole blocks need no guard on their columns.
  constexpr size_t stride() const { return size_t{blocks_for(pixels)} * kThreads; }
};

/// Turns the window's counts into float rows, (bin, pixel), in which neighbouring threads read neighbouring values.
/// Fills the photons, and the status: 0, or why the pixel is left out, in which case its maps are cleared.
void spread_counts(const Tile& tile, float* rows, const Stream& stream);

}  // namespace annflim::cuda
