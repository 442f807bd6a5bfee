#pragma once

#include "deploy/core/device.h"
#include "deploy/engine/gpu/gpu_kernels.h"

namespace annflim {

/// What a whole command has to fit.
struct Workload {
  double pixels = 0;  ///< Of all its images and files; infinite for a live one.
  size_t threads = 1;
  bool lists_photons = false;
  bool bins_adaptively = false;
};

/// `asked`, but the CPU in place of `auto` where a card would not save the time that it takes to start.
Device device_for(Device asked, const std::optional<GpuKernels>& kernels, const Workload& work);

}  // namespace annflim
