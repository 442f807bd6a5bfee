#pragma once

#include <functional>

#include "deploy/cuda/runtime.h"
#include "deploy/maths/network_tables.h"

namespace annflim::cuda {

struct DeviceLayer {
  const float* weight;  ///< (inputs, outputs)
  const float* bias;
  int inputs, outputs;
  Activation activation;
};

DeviceLayer upload(const Layer& layer, DeviceTables& tables);

/// A layer that only multiplies, by (outputs, inputs) weights.
Layer linear_layer(std::vector<float> weight, size_t inputs);

/// One layer for many pixels. The matrices are (unit, pixel), and their stride is a multiple of kThreads.
struct GemmJob {
  DeviceLayer layer;
  const float* inputs;
  float* outputs;
  size_t stride;
};

/// In tiles of shared memory, with the bias and the activation fused in.
void tiled_gemm(const GemmJob& job, const Stream& stream);

/// The benchmark puts cuBLAS in its place.
using Gemm = std::function<void(const GemmJob&, const Stream&)>;

}  // namespace annflim::cuda
