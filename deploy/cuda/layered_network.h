#pragma once

#include <optional>
#include <vector>

#include "deploy/cuda/gemm.h"
#include "deploy/cuda/tile.h"

namespace annflim::cuda {

/// Any network, with a matrix product for each layer.
class LayeredNetwork {
 public:
  LayeredNetwork(const NetworkPlan& plan, size_t window_bins, Gemm gemm = tiled_gemm);

  /// Of `workspace`, each a tile's stride long.
  size_t workspace_rows() const { return 3 * widest_ + end_units_; }

  /// `counts` comes from spread_counts.
  void run(const Tile& tile, const float* counts, float* workspace, const Stream& stream) const;

 private:
  DeviceTables tables_;
  Gemm gemm_;
  NetworkEnds ends_;
  const float* offset_;
  const float* scale_;
  const float* half_photons_;
  size_t inputs_;
  std::optional<DeviceLayer> projection_;
  std::vector<DeviceLayer> trunk_;
  std::vector<std::vector<DeviceLayer>> groups_;
  size_t widest_;
  size_t end_units_ = 0;
};

}  // namespace annflim::cuda
