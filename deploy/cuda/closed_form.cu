#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/fitters.h"

namespace annflim::cuda {
namespace {

struct ClosedFormJob {
  Tile tile;
  ClosedFormKind kind;
  ClosedFormTables<float> tables;
  const float* sums;
};

__global__ void __launch_bounds__(kThreads) closed_form_kernel(const __grid_constant__ ClosedFormJob job) {
  const size_t pixel = own_pixel();
  if (!is_selected(job.tile, pixel)) return;
  write_closed_form(job.kind, job.tables, Column{job.sums + pixel, job.tile.stride()}, {job.tile.maps, pixel, 1});
}

}  // namespace

void finish_closed_form(const Tile& tile, const ClosedFormTask& task, const float* sums, const Stream& stream) {
  stream.launch(closed_form_kernel, blocks_for(tile.pixels), ClosedFormJob{tile, task.kind, task.tables, sums});
}

}  // namespace annflim::cuda
