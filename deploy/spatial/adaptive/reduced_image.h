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

/// For each pixel from 0 to 1: how far a neighbouring plane or moment may stand for this image there.
///
/// Squares from 3 to 48 pixels wide, and then the whole field, are tested for a change of the delays beyond their
/// noise. The smallest are also tested for a change of the brightness, which shows movement sooner. Pixels that the two
/// images label differently get 0.
std::vector<float> likeness_of(const ReducedImage& own, const ReducedImage& other);

}  // namespace annflim
