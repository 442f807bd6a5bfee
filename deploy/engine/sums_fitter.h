#pragma once

#include "deploy/engine/plan.h"

namespace annflim {

/// The sums that are all that a plan needs of a histogram, or null.
const Projection* sums_for(const Plan& plan);

/// Fits pixels that come as those sums.
class SumsFitter {
 public:
  SumsFitter(const ImageEstimator& estimator, const ImageJob& job);

  /// `maps` are the whole image's.
  void fit(size_t first_pixel, CountsView sums, const MapsView& maps);

 private:
  const ImageJob& job_;
  GpuEstimator* gpu_;
  std::unique_ptr<Estimator> on_sums_;
  PixelFitter fitter_;
};

}  // namespace annflim
