#include "deploy/cuda/runtime.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {
namespace {

using cuda::kThreads;

struct MarkJob {
  const float *frames, *limits;
  Extent frame;
  size_t words;
  BitWord* bits;
};

/// A thread for each bit, so that neighbours read neighbours. One thread of each 64 then packs their word.
__global__ void mark_kernel(const MarkJob job) {
  __shared__ bool is_dark[kThreads];
  const size_t word = (size_t{blockIdx.x} * kThreads + threadIdx.x) / 64;
  const size_t row = word / words_in_row(job.frame.width);
  const size_t x = word % words_in_row(job.frame.width) * 64 + threadIdx.x % 64;
  is_dark[threadIdx.x] =
      word < job.words && x < job.frame.width &&
      job.frames[row * job.frame.width + x] < job.limits[row % job.frame.height * job.frame.width + x];
  __syncthreads();
  if (threadIdx.x % 64 != 0 || word >= job.words) return;
  BitWord bits = 0;
  for (unsigned bit = 0; bit < 64; ++bit) bits |= BitWord{is_dark[threadIdx.x + bit] ? 1U : 0U} << bit;
  job.bits[word] = bits;
}

struct WallJob {
  const Patch* patches;
  const int32_t* ray_dots;
  uint8_t* walls;
};

/// A block for each cell. It samples the interpolant only along the rays.
__global__ void wall_kernel(const WallJob job) {
  __shared__ float values[kPatchSide][kPatchSide];
  const Patch& patch = job.patches[blockIdx.x];
  for (unsigned index = threadIdx.x; index < kPatchSide * kPatchSide; index += kThreads)
    values[index / kPatchSide][index % kPatchSide] = patch.values[index / kPatchSide][index % kPatchSide];
  __syncthreads();
  for (unsigned ray = threadIdx.x; ray < kRays; ray += kThreads) {
    float darkest = 0;
    int at = 0;
    for (int sample = 0; sample < kRaySamples; ++sample) {
      const int dot = job.ray_dots[sample * kRays + ray];
      const Taps across(dot % kFineSide, patch.x_phase);
      const Taps down(dot / kFineSide, patch.y_phase);
      float value = 0;
      for (int tap = 0; tap < 16; ++tap)
        value += down.weight[tap / 4] * across.weight[tap % 4] * values[down.first + tap / 4][across.first + tap % 4];
      if (sample > 0 && value >= darkest) continue;
      darkest = value;
      at = sample;
    }
    job.walls[size_t{blockIdx.x} * kRays + ray] = static_cast<uint8_t>(at);
  }
}

class GpuCellKernels : public CellKernels {
 public:
  GpuCellKernels(std::span<const float> limits, Extent frame) : limits_(tables_.upload(limits)), frame_(frame) {}

  void mark_dark(std::span<const float> frames, std::span<BitWord> bits) override {
    const MarkJob job{send(frames), limits_, frame_, bits.size(), output_.reserve<BitWord>(bits.size())};
    stream_.launch(mark_kernel, cuda::blocks_for(64 * bits.size()), job);
    stream_.copy(bits.data(), job.bits, bits.size_bytes());
    stream_.wait();
  }

  void find_walls(std::span<const Patch> patches, std::span<const int32_t> ray_dots, std::span<Wall> walls) override {
    if (patches.empty()) return;
    if (ray_dots_ == nullptr) ray_dots_ = tables_.upload(ray_dots.data(), ray_dots.size());
    const WallJob job{send(patches), ray_dots_, output_.reserve<uint8_t>(walls.size_bytes())};
    stream_.launch(wall_kernel, static_cast<unsigned>(patches.size()), job);
    stream_.copy(walls.data(), job.walls, walls.size_bytes());
    stream_.wait();
  }

 private:
  template <class Value>
  const Value* send(std::span<const Value> values) {
    auto* target = input_.reserve<Value>(values.size());
    stream_.copy(target, values.data(), values.size_bytes());
    return target;
  }

  cuda::DeviceTables tables_;
  const float* limits_;
  const int32_t* ray_dots_ = nullptr;
  Extent frame_;
  cuda::Memory input_, output_;
  cuda::Stream stream_;
};

}  // namespace

std::unique_ptr<CellKernels> gpu_cell_kernels(std::span<const float> limits, Extent frame) {
  return std::make_unique<GpuCellKernels>(limits, frame);
}

}  // namespace annflim::imaging
