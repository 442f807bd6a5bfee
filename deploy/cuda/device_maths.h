#pragma once

#include <cmath>

#include "deploy/cuda/tile.h"

/// The per-pixel maths, with a thread for each pixel.
namespace annflim::cuda {

using Real = float;
#include "deploy/maths/scalar_lane-inl.h"
// The lane comes first.
#include "deploy/maths/all-inl.h"
// This needs all of that.
#include "deploy/maths/one_pixel-inl.h"

/// One pixel's column of a matrix.
using Column = CountsInLanes<float, size_t>;

__device__ inline size_t own_pixel() { return size_t{blockIdx.x} * kThreads + threadIdx.x; }

/// Records a pixel's photons and whether it is to be fitted.
__device__ inline bool select_pixel(const Tile& tile, size_t pixel, float photons) {
  const bool is_masked = tile.mask != nullptr && tile.mask[pixel] == 0;
  const bool is_bright = photons >= max(tile.min_photons, 1e-6F);
  tile.maps.value[Quantity::kPhotons][pixel] = photons;
  tile.maps.status[pixel] = 0;
  if (is_masked || !is_bright) tile.maps.clear(pixel, is_masked ? Status{status::kMasked} : Status{status::kTooDim});
  return !is_masked && is_bright;
}

/// After select_pixel, in a later kernel.
__device__ inline bool is_selected(const Tile& tile, size_t pixel) {
  return pixel < tile.pixels && (tile.maps.status[pixel] & (status::kMasked | status::kTooDim)) == 0;
}

}  // namespace annflim::cuda
