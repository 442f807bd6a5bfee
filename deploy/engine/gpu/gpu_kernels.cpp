#include "deploy/engine/gpu/gpu_kernels.h"

#include "deploy/fit/fit_plan.h"

namespace annflim {

std::optional<GpuKernels> kernels_of(const DecayFitter& fitter) {
  const FitPlan& plan = fitter.plan();
  if (plan.options.is_double_precision) return std::nullopt;
  return GpuKernels{
      {.window = plan.window, .fit = cuda::FitTask{plan.float_tables, plan.starts.tables(), plan.shape()}}};
}

}  // namespace annflim
