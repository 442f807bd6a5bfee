#pragma once

#include <optional>
#include <vector>

#include "deploy/cuda/backend.h"
#include "deploy/fit/supported_components.h"

namespace annflim {

/// What the GPU runs in place of an estimator. It points into that estimator.
struct GpuKernels {
  cuda::Task task;
  /// A fit of one lifetime beside it, which a pixel keeps unless its data support more.
  std::optional<cuda::Task> single;
  std::vector<Output> single_outputs;
  PixelLrt support;
};

/// Nothing for an exact fit, which the GPU's floats cannot make.
std::optional<GpuKernels> kernels_of(const DecayFitter& fitter);

}  // namespace annflim
