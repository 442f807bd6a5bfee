#include "deploy/network/packed_network.h"

#include <algorithm>
#include <cmath>
#include <limits>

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

Interval inside_of(const Ranges& ranges, Quantity quantity) {
  constexpr double kFar = std::numeric_limits<float>::max();
  if (quantity == Quantity::kAmplitude || ranges.of(quantity).fixed()) return {-kFar, kFar};
  const Interval range = ranges.of(quantity);
  // A share of 0 or 1 is physical, not a limit.
  if (describe(quantity).units != "ns")
    return {range.low > 0 ? range.at(0.01) : -kFar, range.high < 1 ? range.at(0.99) : kFar};
  return {std::min(range.at(0.01), 1.02 * range.low), range.at(0.99)};
}

}  // namespace

PackedNetwork::PackedNetwork(const Model& model, std::span<const Quantity> wanted, double drift_bins)
    : window(model.instrument.window),
      photons(model.photons),
      components(model.ranges.components),
      drift(static_cast<float>(drift_bins)),
      input(model.network.input),
      projection(input.projection, window),
      widest_layer(input.size()) {
  const Network& network = model.network;

  trunk = pack(network.trunk, widest_layer);

  std::vector<Quantity> needed(wanted.begin(), wanted.end());
  for (const Quantity quantity : wanted) {
    derives_means |= network.find(quantity) == nullptr;
    // What an output is clipped to must be there too, or asking for fewer maps would change them.
    if (quantity == Quantity::kTau1 || quantity == Quantity::kTau2)
      needed.insert(needed.end(), {Quantity::kTau2, Quantity::kTau3});
    if (quantity == Quantity::kFraction2) needed.push_back(Quantity::kFraction1);
  }
  if (derives_means) {
    needed.insert(needed.end(), kLifetimes.begin(), kLifetimes.end());
    needed.insert(needed.end(), kFractions.begin(), kFractions.end());
  }
  for (size_t index = 0; index < network.groups.size(); ++index) {
    Group group;
    bool is_needed = false;
    for (const NetworkOutput& output : network.outputs) {
      if (output.group != index) continue;
      group.outputs.push_back({output, inside_of(model.ranges, output.quantity)});
      is_needed |= std::ranges::count(needed, output.quantity) > 0;
    }
    if (!is_needed) continue;
    group.layers = pack(network.groups[index], widest_layer);
    groups.push_back(std::move(group));
  }
}

size_t PackedNetwork::scratch_bytes() const {
  // Three layers of activations, and the outputs with their sigmas.
  const auto rows = [](size_t count) { return Scratch::bytes_for<float>(count * Projection::kMostBlockPixels); };
  return 3 * rows(widest_layer) + 2 * rows(kQuantityCount) + projection.scratch_bytes();
}

size_t PackedNetwork::multiply_adds_per_pixel() const {
  size_t count = input.projection.size();
  const auto add = [&](const std::vector<PackedLayer>& layers) {
    // Padding is no useful work.
    for (const PackedLayer& layer : layers) count += layer.weight.size() - std::ranges::count(layer.weight, 0.0F);
  };
  add(trunk);
  for (const Group& group : groups) add(group.layers);
  return count;
}

}  // namespace annflim
