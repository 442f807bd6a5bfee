#include "deploy/engine/gpu/gpu_choice.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/projection.h"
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

namespace {

// Rates of one core, from docs/performance.md. They are not timed here, so that one PC always makes one choice.
constexpr double kMultiplyAddsPerSecond = 30e9;
constexpr double kFittedBinsPerSecond = 250e6;  // for each component
constexpr double kGuidedPixelsPerSecond = 1.2e6;
constexpr double kCopiedBytesPerSecond = 8e9;
/// An assumption, with room for the self-checks. scripts/gpu-check prints a card's own.
constexpr double kStartSeconds = 1;

double multiply_adds_of(const NetworkPlan& network) {
  size_t weights = 0;
  for (const Layer& layer : network.trunk) weights += layer.weight.size();
  for (const std::vector<Layer>& group : network.groups) {
    for (const Layer& layer : group) weights += layer.weight.size();
  }
  return static_cast<double>(weights);
}

/// The time of one core that the card takes over for a pixel, less that of copying the pixel there and its maps back.
double seconds_saved(const GpuKernels& kernels, const Workload& work) {
  constexpr double kMapBytes = 64;
  const cuda::Task& task = kernels.task;
  const auto bins = static_cast<double>(task.window.size());
  const bool has_sums = !task.fit && (!task.network || task.network->input.transform == InputTransform::kProjection);
  const bool sends_sums = has_sums && (work.lists_photons || work.bins_adaptively);
  const bool sends_photons = work.lists_photons && !work.bins_adaptively;
  double multiply_adds = has_sums && !sends_sums ? bins * Projection::kColumns / 2 : 0;
  if (task.network) multiply_adds += multiply_adds_of(*task.network);
  const int components = (task.fit ? task.fit->shape.components : 0) + (kernels.single ? 1 : 0);
  const double sent_bytes = sends_sums || sends_photons ? 4.0 * Projection::kColumns : 2 * bins;
  return multiply_adds / kMultiplyAddsPerSecond + components * bins / kFittedBinsPerSecond +
         (work.bins_adaptively ? 1 / kGuidedPixelsPerSecond : 0) - (sent_bytes + kMapBytes) / kCopiedBytesPerSecond;
}

}  // namespace

Device device_for(Device asked, const std::optional<GpuKernels>& kernels, const Workload& work) {
  if (asked != Device::kAuto || !kernels) return asked;
  const double saved_s =
      seconds_saved(*kernels, work) * work.pixels / static_cast<double>(std::max<size_t>(work.threads, 1));
  return saved_s > kStartSeconds ? Device::kAuto : Device::kCpu;
}

}  // namespace annflim
