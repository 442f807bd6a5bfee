#pragma once

#include <functional>

#include "imaging/backproject/projection.h"
#include "imaging/cells/rays.h"
#include "imaging/deconvolve/problem.h"

// All that the tools see of the GPU. It needs no CUDA header, and everything throws cuda::Fault.
namespace annflim::imaging {

std::unique_ptr<Stepper> gpu_stepper(const Deconvolution& problem);

Volume back_project_on_gpu(const BackProjection& job, Driven driven, const std::function<void(double)>& progress = {});

/// The twins of the functions in cells_simd.h, for many frames and many cells at once.
class CellKernels {
 public:
  virtual ~CellKernels() = default;
  virtual void mark_dark(std::span<const float> frames, std::span<BitWord> bits) = 0;
  virtual void find_walls(std::span<const Patch> patches, std::span<const int32_t> ray_dots, std::span<Wall> walls) = 0;
};

std::unique_ptr<CellKernels> gpu_cell_kernels(std::span<const float> limits, Extent frame);

}  // namespace annflim::imaging
