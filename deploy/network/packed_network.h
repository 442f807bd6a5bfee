#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/projection.h"
#include "deploy/maths/tables.h"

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

  PackedNetwork(NetworkPlan network, IndexRange window);

  size_t scratch_bytes() const;
  size_t multiply_adds_per_pixel() const;

  NetworkPlan plan;
  Projection projection;
  std::vector<PackedLayer> trunk;
  std::vector<std::vector<PackedLayer>> groups;
  size_t widest_layer = 0;
  size_t end_units = kUnits;  ///< Of all groups' last layers, with room for the last one's padding.
};

/// The fused kernel: takes blocks of pixels through all layers within the first-level cache.
void run_network(const PackedNetwork& network, const Projection& projection, CountsView tile, const MapsView& maps,
                 Scratch scratch);

}  // namespace annflim
