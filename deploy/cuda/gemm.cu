#include "deploy/cuda/gemm.h"

#include <utility>

#include "deploy/cuda/device_maths.h"

namespace annflim::cuda {
namespace {

// A block makes 32 units of 128 pixels, from 16 inputs at a time. Each thread keeps 8 x 4 of them in registers, and so
// does 32 multiply-adds for three loads. Layers are narrow, hence the oblong tile.
constexpr int kTileUnits = 32;
constexpr int kTileDepth = 16;
constexpr int kOwnUnits = 8;
constexpr int kQuads = kThreads / 4;

__global__ void __launch_bounds__(kThreads) gemm_kernel(const __grid_constant__ GemmJob job) {
  __shared__ float4 inputs[kTileDepth][kQuads];
  __shared__ __align__(16) float weights[kTileDepth][kTileUnits];
  const DeviceLayer& layer = job.layer;
  const int quad = static_cast<int>(threadIdx.x) % kQuads;
  const int warp = static_cast<int>(threadIdx.x) / kQuads;
  const int first_unit = static_cast<int>(blockIdx.y) * kTileUnits;
  const size_t column = size_t{blockIdx.x} * kThreads + 4 * quad;

  float4 sums[kOwnUnits] = {};
  for (int first_input = 0; first_input < layer.inputs; first_input += kTileDepth) {
    ANNFLIM_UNROLL
    for (int part = 0; part < kTileDepth / 4; ++part) {
      const int row = 4 * part + warp;
      const int input = first_input + row;
      inputs[row][quad] =
          input < layer.inputs ? *reinterpret_cast<const float4*>(job.inputs + input * job.stride + column) : float4{};
      const bool is_weight = input < layer.inputs && first_unit + quad < layer.outputs;
      weights[row][quad] = is_weight ? layer.weight[input * layer.outputs + first_unit + quad] : 0;
    }
    __syncthreads();
    ANNFLIM_UNROLL
    for (int row = 0; row < kTileDepth; ++row) {
      const float4 values = inputs[row][quad];
      ANNFLIM_UNROLL
      for (int unit = 0; unit < kOwnUnits; ++unit) {
        const float weight = weights[row][warp * kOwnUnits + unit];
        float4& sum = sums[unit];
        sum = {sum.x + weight * values.x, sum.y + weight * values.y, sum.z + weight * values.z,
               sum.w + weight * values.w};
      }
    }
    __syncthreads();
  }

  ANNFLIM_UNROLL
  for (int own = 0; own < kOwnUnits; ++own) {
    const int unit = first_unit + warp * kOwnUnits + own;
    if (unit >= layer.outputs) continue;
    const float bias = layer.bias[unit];
    const Activation kind = layer.activation;
    *reinterpret_cast<float4*>(job.outputs + unit * job.stride + column) = {
        activate(kind, sums[own].x + bias), activate(kind, sums[own].y + bias), activate(kind, sums[own].z + bias),
        activate(kind, sums[own].w + bias)};
  }
}

}  // namespace

DeviceLayer upload(const Layer& layer, DeviceTables& tables) {
  std::vector<float> turned(layer.weight.size());
  for (size_t index = 0; index < turned.size(); ++index)
    turned[index % layer.inputs() * layer.outputs() + index / layer.inputs()] = layer.weight[index];
  return {tables.upload(turned), tables.upload(layer.bias), static_cast<int>(layer.inputs()),
          static_cast<int>(layer.outputs()), layer.activation};
}

Layer linear_layer(std::vector<float> weight, size_t inputs) {
  std::vector<float> bias(weight.size() / inputs);
  return {std::move(weight), std::move(bias)};
}

void tiled_gemm(const GemmJob& job, const Stream& stream) {
  stream.launch(gemm_kernel, dim3(blocks_for(job.stride), blocks_for(job.layer.outputs, kTileUnits)), job);
}

}  // namespace annflim::cuda
