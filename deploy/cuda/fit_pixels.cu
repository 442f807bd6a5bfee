#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/fitters.h"

namespace annflim::cuda {
namespace {

template <class L>
__global__ void __launch_bounds__(kThreads) fit_kernel(const __grid_constant__ FitJob job) {
  const size_t pixel = own_pixel();
  if (!is_selected(job.tile, pixel)) return;
  fit_one_pixel<L>(job.task.tables, job.task.starts, job.start.value[Quantity::kTau1] != nullptr ? &job.start : nullptr,
                   false, Column{job.counts + pixel, job.tile.stride()}, {job.tile.maps, pixel, 1});
}

}  // namespace

FitTask upload(FitTask task, DeviceTables& tables) {
  DecayTables<float>& decay = task.tables.decay;
  const size_t stretches = decay.lead_in_stretches + decay.window_stretches;
  size_t bins_inside_irf = 0;
  for (size_t index = 0; index < stretches; ++index) bins_inside_irf += decay.stretches[index].bins_inside_irf;
  decay.stretches = tables.upload(decay.stretches, stretches);
  decay.irf = tables.upload(decay.irf, bins_inside_irf);
  if (decay.gates.values != nullptr)
    decay.gates.values = tables.upload(decay.gates.values, decay.gates.size(decay.window_bins));
  if (task.tables.extras != nullptr) task.tables.extras = tables.upload(task.tables.extras, decay.window_bins);
  const size_t candidates = size_t{StartTables::kFamilies} * task.starts.family_size;
  task.starts.log_fractions = tables.upload(task.starts.log_fractions, candidates * StartTables::kGroups);
  task.starts.parameters = tables.upload(task.starts.parameters, candidates * slot::kCount);
  return task;
}

void fit_pixels(const FitJob& job, const Stream& stream) {
  with_layout(job.task.shape,
              [&](auto layout) { stream.launch(fit_kernel<decltype(layout)>, blocks_for(job.tile.pixels), job); });
}

}  // namespace annflim::cuda
