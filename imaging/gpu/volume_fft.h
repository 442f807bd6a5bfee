#pragma once

#include "deploy/cuda/runtime.h"
#include "imaging/common/volume.h"

namespace annflim::imaging {

/// Unscaled transforms on a stream, between a real volume and depth x height x (width / 2 + 1) pairs of floats.
/// cuFFT is behind this, and in the tests the host.
class VolumeFft {
 public:
  VolumeFft(Extent extent, const cuda::Stream& stream);
  ~VolumeFft();
  VolumeFft(const VolumeFft&) = delete;
  VolumeFft& operator=(const VolumeFft&) = delete;

  void forward(float* values, float* spectrum) const;
  /// Overwrites the spectrum.
  void backward(float* spectrum, float* values) const;

 private:
  struct Plans;
  std::unique_ptr<Plans> plans_;
};

}  // namespace annflim::imaging
