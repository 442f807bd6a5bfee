#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "deploy/core/status.h"
#include "deploy/network/packed_network.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/network/network_simd.cpp"

#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"

namespace {

#include "deploy/core/projection-inl.h"
// Activations lie as the projections do.

#include "deploy/network/input_stage-inl.h"

template <Activation Kind>
void run_layer(const PackedNetwork::PackedLayer& layer, const float* HWY_RESTRICT inputs, float* HWY_RESTRICT outputs) {
  constexpr size_t kUnits = PackedNetwork::kUnits;
  const float* weight = layer.weight.data();
  for (size_t first = 0; first < layer.units; first += kUnits) {
    Lane sums[kUnits][kVectors];
    for (size_t unit = 0; unit < kUnits; ++unit) {
      for (Lane& sum : sums[unit]) sum = layer.bias[first + unit];
    }
    const float* input = inputs;
    for (const float* end = weight + layer.inputs * kUnits; weight != end; weight += kUnits, input += kBlock) {
      Lane values[kVectors];
      for (size_t k = 0; k < kVectors; ++k) values[k] = load(input + k * kLanes);
      for (size_t unit = 0; unit < kUnits; ++unit) {
        for (size_t k = 0; k < kVectors; ++k) sums[unit][k] = mul_add(values[k], weight[unit], sums[unit][k]);
      }
    }
    HWY_UNROLL(4)
    for (size_t unit = 0; unit < kUnits; ++unit) {
      HWY_UNROLL(4)
      for (size_t k = 0; k < kVectors; ++k)
        store(activate(Kind, sums[unit][k]), outputs + (first + unit) * kBlock + k * kLanes);
    }
  }
}

void run_layer(const PackedNetwork::PackedLayer& layer, const float* inputs, float* outputs) {
  constexpr std::array kByActivation{run_layer<Activation::kLinear>, run_layer<Activation::kRelu>,
                                     run_layer<Activation::kSigmoid>, run_layer<Activation::kTanh>};
  kByActivation[static_cast<size_t>(layer.activation)](layer, inputs, outputs);
}

/// Returns where the last activations lie: `inputs` if there are no layers, else `first` or `second`.
const float* run_layers(std::span<const PackedNetwork::PackedLayer> layers, const float* inputs, float* first,
                        float* second) {
  for (const PackedNetwork::PackedLayer& layer : layers) {
    run_layer(layer, inputs, first);
    inputs = first;
    std::swap(first, second);
  }
  return inputs;
}

}  // namespace

void run_tile(const PackedNetwork& network, const Projection& projection, CountsView tile, const MapsView& maps,
              Scratch scratch) {
  float* buffers[3];
  for (float*& buffer : buffers) buffer = scratch.take<float>(network.widest_layer * kBlock);
  Projector projector(projection, scratch);
  auto* ends = scratch.take<float>(network.end_units * kBlock);
  const NetworkPlan& plan = network.plan;

  for (size_t first = 0; first < tile.pixels; first += kBlock) {
    const size_t count = std::min(kBlock, tile.pixels - first);
    projector.set_photons(maps.value[Quantity::kPhotons] + first, count);
    if (plan.input.transform == InputTransform::kProjection) {
      project_inputs(plan, projector, tile.slice(first, count), buffers[0]);
    } else {
      rescale_inputs(network, projector.photons(), tile.slice(first, count), buffers[1], buffers[0]);
    }
    const float* shared = run_layers(network.trunk, buffers[0], buffers[1], buffers[0]);
    float* spare = shared == buffers[0] ? buffers[1] : buffers[0];
    for (size_t group = 0, unit = 0; group < network.groups.size(); unit += plan.groups[group++].back().outputs()) {
      const std::span layers = network.groups[group];
      run_layer(layers.back(), run_layers(layers.first(layers.size() - 1), shared, spare, buffers[2]),
                ends + unit * kBlock);
    }
    for (size_t lane = 0; lane < count; lane += kLanes) {
      const LaneMaps place{maps, first + lane, count - lane};
      OutputScaling(plan.ends, BlockRows{ends + lane}, load(projector.photons() + lane), place).write_maps();
    }
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(run_tile);
void run_network(const PackedNetwork& network, const Projection& projection, CountsView tile, const MapsView& maps,
                 Scratch scratch) {
  HWY_DYNAMIC_DISPATCH(run_tile)(network, projection, tile, maps, scratch);
}
}  // namespace annflim
#endif
