#pragma once

#include "deploy/cuda/tile.h"

namespace annflim::cuda {

/// A small network as one kernel. It reads the stored counts once; weights pass through shared memory, and activations
/// stay in registers.
class FusedNetwork {
 public:
  /// The projection's columns, and one that counts the photons.
  static constexpr int kColumns = 16;
  static constexpr int kMostLayers = 8;
  static constexpr int kWidest = 64;
  static constexpr int kMostEndUnits = 32;

  struct Tables {
    NetworkEnds ends;
    const float* projection;  ///< (bin, kColumns), from the window's start, with rows of zeros on either side.
    float offset[kColumns], scale[kColumns], half_photons[kColumns];
    struct {
      const float* numbers;  ///< (width, width) weights by input, and a row of biases.
      int inputs, outputs;
      Activation activation;
    } layers[kMostLayers];
    int layer_count;
  };

  /// A projection, and one chain of layers within the limits above.
  static bool can_run(const NetworkPlan& plan);

  FusedNetwork(const NetworkPlan& plan, size_t window_bins, size_t first_photon_bin);

  /// Also does what spread_counts does to the maps.
  void run(const Tile& tile, const Stream& stream) const;

 private:
  DeviceTables memory_;
  Tables tables_{};
  size_t width_ = kWidest / 2;
};

}  // namespace annflim::cuda
