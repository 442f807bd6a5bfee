#pragma once

#include <functional>

#include "deploy/core/projection.h"
#include "deploy/core/thread_pool.h"
#include "deploy/io/cube.h"

namespace annflim {

/// The bins of such sums that stand for the fit window.
constexpr IndexRange kPhotonsOfSums{Projection::kPhotonColumn, Projection::kColumns};

/// Visits a cube that lists its photons band by band, as each pixel's sums: those that `projection` makes of its
/// binned histogram, to the last bit. It adds each photon to its pixel's sums and bins those, so no histogram is made.
void for_each_band_of_sums(Cube& cube, const Projection& projection, size_t bin_radius, ThreadPool& pool,
                           const std::function<void(size_t first_pixel, CountsView sums)>& visit,
                           size_t wanted_pixels = 0);

}  // namespace annflim
