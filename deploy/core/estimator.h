#pragma once

#include <cstddef>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/projection.h"

namespace annflim {

/// Turns histograms into maps. It is prepared once, for one instrument, and then shared by all threads.
class Estimator {
 public:
  virtual ~Estimator() = default;

  virtual std::vector<Output> outputs() const = 0;
  /// The most pixels that `fit` takes at once.
  virtual size_t tile_pixels() const = 0;
  virtual size_t scratch_bytes() const = 0;

  /// Fills the status, and those of its outputs that `maps` has. The photons map comes filled with each pixel's
  /// sum over the fit window, which is above zero. Allocates nothing. A pixel that fails gets a status and NaN.
  virtual void fit(CountsView tile, const MapsView& maps, Scratch scratch) const = 0;

  /// Of one that needs only these weighted sums of a histogram, and its photons.
  virtual const Projection* first_sums() const { return nullptr; }
  /// Its `fit`, for counts whose sums come from another projection.
  virtual void fit_through(const Projection& /*projection*/, CountsView /*tile*/, const MapsView& /*maps*/,
                           Scratch /*scratch*/) const {}
};

}  // namespace annflim
