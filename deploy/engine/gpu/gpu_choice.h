#pragma once

#include <optional>
#include <string>

#include "deploy/core/device.h"
#include "deploy/diagnostics/log.h"
#include "deploy/engine/gpu/gpu_kernels.h"

namespace annflim {

/// The name of the GPU to use, or nothing for the CPU. Throws if CUDA is demanded and is not usable; under `auto` a
/// GPU that is there but unusable draws a note.
std::optional<std::string> choose_gpu(Device device, Log& log);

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
