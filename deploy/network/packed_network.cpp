#include "deploy/network/packed_network.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/thread_pool.h"

namespace annflim {
namespace {

constexpr size_t kUnits = PackedNetwork::kUnits;

std::vector<PackedNetwork::PackedLayer> pack(const std::vector<Layer>& layers, size_t& widest) {
  std::vector<PackedNetwork::PackedLayer> packed;
  for (const Layer& layer : layers) {
    const size_t inputs = layer.inputs();
    const size_t units = round_up(layer.outputs(), kUnits);
    std::vector<float> weight(units * inputs);
    for (size_t unit = 0; unit < layer.outputs(); ++unit) {
      for (size_t input = 0; input < inputs; ++input) {
        weight[(unit / kUnits * inputs + input) * kUnits + unit % kUnits] = layer.weight[unit * inputs + input];
      }
    }
    packed.push_back({inputs, units, std::move(weight), layer.bias, layer.activation});
    packed.back().bias.resize(units);
    widest = std::max(widest, units);
  }
  return packed;
}

}  // namespace

PackedNetwork::PackedNetwork(NetworkPlan network, IndexRange window)
    : plan(std::move(network)), projection(plan.input.projection, window), widest_layer(plan.input.size()) {
  trunk = pack(plan.trunk, widest_layer);
  for (const std::vector<Layer>& group : plan.groups) {
    groups.push_back(pack(group, widest_layer));
    end_units += group.back().outputs();
  }
}

size_t PackedNetwork::scratch_bytes() const {
  const auto rows = [](size_t count) { return Scratch::bytes_for<float>(count * Projection::kMostBlockPixels); };
  return 3 * rows(widest_layer) + rows(end_units) + projection.scratch_bytes();
}

size_t PackedNetwork::multiply_adds_per_pixel() const {
  size_t count = plan.input.projection.size();
  const auto add = [&](const std::vector<PackedLayer>& layers) {
    // Padding is no useful work.
    for (const PackedLayer& layer : layers) count += layer.weight.size() - std::ranges::count(layer.weight, 0.0F);
  };
  add(trunk);
  for (const std::vector<PackedLayer>& group : groups) add(group);
  return count;
}

}  // namespace annflim
