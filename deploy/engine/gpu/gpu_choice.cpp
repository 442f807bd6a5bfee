#include "deploy/engine/gpu/gpu_choice.h"

#include "deploy/core/error.h"
#include "deploy/cuda/backend.h"

namespace annflim {

std::optional<std::string> choose_gpu(Device device, Log& log) {
  if (device == Device::kCpu) return std::nullopt;
  try {
    std::optional<std::string> name = cuda::find_gpu();
    if (name || device == Device::kAuto) return name;
    throw cuda::Fault(cuda::is_built_in() ? "this PC has no NVIDIA card with a driver"
                                          : "this annflim was built without CUDA");
  } catch (const cuda::Fault& fault) {
    if (device == Device::kCuda) bad_call("--device cuda is not available: {}", fault.what());
    log.note("the CPU takes over, since {} (--device)", fault.what());
    return std::nullopt;
  }
}

}  // namespace annflim
