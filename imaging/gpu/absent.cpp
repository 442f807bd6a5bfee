// The back end of tools that are built without the CUDA Toolkit. They find no GPU, and so never come here.
#include "deploy/cuda/backend.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {
namespace {

[[noreturn]] void refuse() { throw cuda::Fault("this annflim was built without CUDA"); }

}  // namespace

std::unique_ptr<Stepper> gpu_stepper(const Deconvolution& /*problem*/) { refuse(); }

Volume back_project_on_gpu(const BackProjection& /*job*/, Driven /*driven*/,
                           const std::function<void(double)>& /*progress*/) {
  refuse();
}

std::unique_ptr<CellKernels> gpu_cell_kernels(std::span<const float> /*limits*/, Extent /*frame*/) { refuse(); }

}  // namespace annflim::imaging
