#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/projection.h"
#include "deploy/network/model.h"

namespace annflim {

/// A model's numbers in the order in which the CPU kernel reads them.
struct PackedNetwork {
  /// A layer's units are computed this many at a time.
  static constexpr size_t kUnits = 4;

  struct PackedLayer {
    size_t inputs;
    size_t units;               ///< Rounded up to kUnits.
    std::vector<float> weight;  ///< (units / kUnits, inputs, kUnits)
    std::vector<float> bias;
    Activation activation;
  };

  struct PackedOutput {
    NetworkOutput output;
    Interval inside;  ///< An estimate that is not strictly inside is at a limit.
  };

  struct Group {
    std::vector<PackedLayer> layers;
    std::vector<PackedOutput> outputs;
  };

  /// Leaves out the groups that `wanted` does not need. Data that come `drift_bins` late are moved back; this is for
  /// the transforms other than the projection, whose weights are moved instead.
  PackedNetwork(const Model& model, std::span<const Quantity> wanted, double drift_bins);

  size_t scratch_bytes() const;
  size_t multiply_adds_per_pixel() const;

  IndexRange window;
  Interval photons;
  int components;
  float drift;
  NetworkInput input;
  Projection projection;
  std::vector<PackedLayer> trunk;
  std::vector<Group> groups;
  bool derives_means = false;  ///< It has no unit for tau_mean.
  size_t widest_layer = 0;
};

/// The fused kernel: takes blocks of pixels through all layers within the first-level cache.
void run_network(const PackedNetwork& network, CountsView tile, const MapsView& maps, Scratch scratch);

}  // namespace annflim
