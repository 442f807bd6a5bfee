#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/fitters.h"

namespace annflim::cuda {
namespace {

struct SharedJob {
  FitJob fit;
  SharedLifetimes shared;
};

template <int Components>
__global__ void __launch_bounds__(kThreads) shared_kernel(const __grid_constant__ SharedJob job) {
  const Tile& tile = job.fit.tile;
  const size_t pixel = own_pixel();
  if (!is_selected(tile, pixel)) return;
  fit_with_given_lifetimes<Components>(job.fit.task.tables, job.shared, Column{job.fit.counts + pixel, tile.stride()},
                                       {tile.maps, pixel, 1});
}

}  // namespace

void fit_shared_lifetimes(const FitJob& job, const SharedLifetimes& shared, const Stream& stream) {
  const int components = job.task.shape.components;
  stream.launch(components == 1   ? shared_kernel<1>
                : components == 2 ? shared_kernel<2>
                                  : shared_kernel<3>,
                blocks_for(job.tile.pixels), SharedJob{job, shared});
}

}  // namespace annflim::cuda
