#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/maths/tables.h"
#include "imaging/gpu/backend.h"
#include "imaging/gpu/volume_fft.h"

namespace annflim::imaging {
namespace {

using cuda::blocks_for;
using cuda::kThreads;

using Lane = float;
ANNFLIM_MATHS Lane max(Lane a, Lane b) { return fmaxf(a, b); }
ANNFLIM_MATHS Lane log(Lane a) { return logf(a); }
ANNFLIM_MATHS Lane mul_add(Lane a, Lane b, Lane c) { return fmaf(a, b, c); }
#include "imaging/deconvolve/voxel_maths-inl.h"

/// Each kernel of a step has a thread for each voxel of the stack, or of the padded volume.
struct StepJob {
  PaddedAxis z, y, x;
  float leap, background, floor;
  const float* recorded;
  float *estimate, *last, *change;
  float* padded;
  float* block_sums;  ///< (3, blocks)

  constexpr size_t voxels() const { return z.size * y.size * x.size; }
  constexpr size_t padded_voxels() const { return z.padded * y.padded * x.padded; }
  constexpr size_t padded_index(size_t voxel) const {
    return (voxel / x.size / y.size * y.padded + voxel / x.size % y.size) * x.padded + voxel % x.size;
  }
};

struct FilterJob {
  const float* transfer;
  float* spectrum;
  size_t count;
  float sign;  ///< -1 conjugates.
};

__device__ size_t own_index() { return size_t{blockIdx.x} * kThreads + threadIdx.x; }

/// All threads of a block call it. The host adds the blocks' sums, in a fixed order.
__device__ void sum_block(float value, const StepJob& job, size_t kind) {
  __shared__ float values[kThreads];
  values[threadIdx.x] = value;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] += values[threadIdx.x + half];
  }
  if (threadIdx.x == 0) job.block_sums[kind * blocks_for(job.voxels()) + blockIdx.x] = values[0];
  __syncthreads();
}

__global__ void leap_kernel(const StepJob job) {
  const size_t voxel = own_index();
  if (voxel < job.voxels())
    job.padded[job.padded_index(voxel)] = job.last[voxel] = leapt(job.estimate[voxel], job.last[voxel], job.leap);
}

__global__ void mirror_kernel(const StepJob job) {
  const size_t index = own_index();
  if (index >= job.padded_voxels()) return;
  const size_t row = index / job.x.padded;
  const size_t source =
      (job.z.source(row / job.y.padded) * job.y.padded + job.y.source(row % job.y.padded)) * job.x.padded +
      job.x.source(index % job.x.padded);
  if (source != index) job.padded[index] = job.padded[source];
}

__global__ void filter_kernel(const FilterJob job) {
  const size_t index = 2 * own_index();
  if (index >= 2 * job.count) return;
  const float real = job.spectrum[index];
  const float imaginary = job.spectrum[index + 1];
  job.spectrum[index] = real * job.transfer[index] - imaginary * job.sign * job.transfer[index + 1];
  job.spectrum[index + 1] = imaginary * job.transfer[index] + real * job.sign * job.transfer[index + 1];
}

__global__ void ratio_kernel(const StepJob job) {
  const size_t voxel = own_index();
  float divergence = 0;
  if (voxel < job.voxels()) {
    float& value = job.padded[job.padded_index(voxel)];
    value = ratio_of(job.recorded[voxel], value, job.background, job.floor, divergence);
  }
  sum_block(divergence, job, 0);
}

__global__ void correct_kernel(const StepJob job) {
  const size_t voxel = own_index();
  float times_last = 0;
  float squared = 0;
  if (voxel < job.voxels())
    job.last[voxel] =
        corrected(job.last[voxel], job.padded[job.padded_index(voxel)], job.change[voxel], times_last, squared);
  sum_block(times_last, job, 1);
  sum_block(squared, job, 2);
}

class GpuStepper : public Stepper {
 public:
  explicit GpuStepper(const Deconvolution& problem)
      : job_{problem.z, problem.y, problem.x, 0, problem.background, problem.floor}, fft_(problem.psf.extent, stream_) {
    const auto copy_of = [&](const std::vector<float>& values) { return const_cast<float*>(memory_.upload(values)); };
    std::vector<float> start = problem.recorded.values;
    job_.recorded = copy_of(start);
    for (float& value : start) value = std::max(value, problem.floor);
    job_.estimate = copy_of(start);
    job_.last = copy_of(start);
    job_.change = copy_of(std::vector<float>(start.size()));
    job_.padded = copy_of(problem.psf.values);
    sums_.resize(3 * blocks_for(job_.voxels()));
    job_.block_sums = copy_of(sums_);

    const size_t count = job_.z.padded * job_.y.padded * (job_.x.padded / 2 + 1);
    auto* transfer = transfer_.reserve<float>(2 * count);
    filter_ = {transfer, spectrum_.reserve<float>(2 * count), count, 1};
    fft_.forward(job_.padded, transfer);
  }

  StepSums step(float leap) override {
    const unsigned blocks = blocks_for(job_.voxels());
    job_.leap = leap;
    stream_.launch(leap_kernel, blocks, job_);
    blur(1);
    stream_.launch(ratio_kernel, blocks, job_);
    blur(-1);
    stream_.launch(correct_kernel, blocks, job_);
    stream_.copy(sums_.data(), job_.block_sums, sums_.size() * sizeof(float));
    stream_.wait();
    std::swap(job_.estimate, job_.last);
    const auto total = [&](size_t kind) {
      return std::accumulate(sums_.data() + kind * blocks, sums_.data() + (kind + 1) * blocks, 0.0);
    };
    return {total(0), total(1), total(2)};
  }

  std::vector<float> estimate() override {
    std::vector<float> values(job_.voxels());
    cuda::copy_now(values.data(), job_.estimate, values.size() * sizeof(float));
    return values;
  }

 private:
  void blur(float sign) {
    filter_.sign = sign;
    stream_.launch(mirror_kernel, blocks_for(job_.padded_voxels()), job_);
    fft_.forward(job_.padded, filter_.spectrum);
    stream_.launch(filter_kernel, blocks_for(filter_.count), filter_);
    fft_.backward(filter_.spectrum, job_.padded);
  }

  StepJob job_;
  FilterJob filter_{};
  cuda::DeviceTables memory_;
  cuda::Memory transfer_, spectrum_;
  std::vector<float> sums_;
  cuda::Stream stream_;
  VolumeFft fft_;
};

}  // namespace

std::unique_ptr<Stepper> gpu_stepper(const Deconvolution& problem) { return std::make_unique<GpuStepper>(problem); }

}  // namespace annflim::imaging
