#pragma once

#include <cstdint>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/core/interval.h"
#include "deploy/core/thread_pool.h"

namespace annflim {

struct PixelSelection {
  double min_photons = 0;          ///< A pixel with no photons is never fitted.
  const uint32_t* mask = nullptr;  ///< One label for each pixel; 0 leaves it out.
};

/// Fills the photons of some pixels, and the status of those that are left out; the others get 0. Counts the others.
size_t select_pixels(CountsView counts, IndexRange window, PixelSelection selection, const MapsView& maps);

/// Asks for the sum of the pixels that get an estimate.
struct Pooling {
  CountsView unbinned;
  std::vector<double>* decay = nullptr;  ///< Is added to; null for no sum.
};

/// Runs an estimator over any number of pixels: counts their photons, leaves out the masked and the dim, and shares
/// the rest among threads in tiles.
class PixelFitter {
 public:
  PixelFitter(const Estimator& estimator, IndexRange window, ThreadPool& pool);

  /// `maps` has the estimator's outputs, and room for the pixels of `counts`.
  void fit(CountsView counts, PixelSelection selection, const MapsView& maps, Pooling pooling = {});

 private:
  void fit_tile(CountsView tile, PixelSelection selection, const MapsView& maps, Buffer& memory) const;

  const Estimator& estimator_;
  std::vector<Output> outputs_;
  IndexRange window_;
  ThreadPool& pool_;
  std::vector<Buffer> memory_;
  std::vector<double> tile_decays_;
};

/// All pixels of `counts`, as an image of one row.
Maps fit_all(const Estimator& estimator, IndexRange window, CountsView counts, ThreadPool& pool);

}  // namespace annflim
