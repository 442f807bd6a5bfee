#pragma once

#include <memory>

#include "imaging/common/volume.h"

// What the CPU and the GPU share of a deconvolution.
namespace annflim::imaging {

/// How an axis of the stack lies in the longer one that is transformed. The stack comes first; the rest mirrors its
/// end and, since the transform wraps around, its start. So no light is lost at an edge, and none crosses it.
struct PaddedAxis {
  size_t size, padded;

  /// The index in the stack whose value stands at `index`.
  constexpr size_t source(size_t index) const {
    const size_t distance = index < size + (padded - size + 1) / 2 ? index : padded - 1 - index;
    const size_t within = distance % (2 * size);
    return within < size ? within : 2 * size - 1 - within;
  }
};

struct Deconvolution {
  const Volume& recorded;  ///< Not negative.
  float background;
  float floor;  ///< Far below the mean. Neither the start nor a divisor is less.
  PaddedAxis z, y, x;
  Volume psf;  ///< Of the padded extent, with its centre at the origin. Its sum undoes the transforms' scale.
};

/// With g the change that a Richardson-Lucy step makes.
struct StepSums {
  double divergence = 0;  ///< Of the point that the step starts from.
  double g_times_last = 0;
  double g_squared = 0;
};

/// Holds the latest two estimates and the last g.
class Stepper {
 public:
  virtual ~Stepper() = default;
  /// From y = max(0, x + `leap` (x - last x)) to the next x.
  virtual StepSums step(float leap) = 0;
  virtual std::vector<float> estimate() = 0;
};

}  // namespace annflim::imaging
