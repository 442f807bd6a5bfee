#pragma once

#include <span>

#include "deploy/core/projection.h"
#include "deploy/core/thread_pool.h"
#include "deploy/spatial/adaptive/photon_image.h"

namespace annflim {

/// The weighted sums that stand for a histogram.
struct Reduction {
  /// `decay` is the pooled one, over all bins. `sums` is null, or has no more columns than its kPhotonColumn.
  Reduction(std::span<const double> decay, IndexRange bins, const Projection* sums);

  IndexRange window;
  std::vector<float> delays;
  const Projection* projection;
};

/// What adaptive binning keeps of one image's counts.
struct ReducedImage {
  ReducedImage(Cube& cube, PixelLabels pixel_labels, const Reduction& reduction, ThreadPool& pool);

  PixelLabels labels;
  PhotonImage photons;
  float* sums = nullptr;  ///< (pixel, NeighbourJob::kColumns), with a projection.

 private:
  Buffer storage_;
};

}  // namespace annflim
