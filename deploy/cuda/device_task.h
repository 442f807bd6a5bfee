#pragma once

#include "deploy/cuda/backend.h"
#include "deploy/cuda/fused_network.h"
#include "deploy/cuda/layered_network.h"

namespace annflim::cuda {

/// A task whose tables are on the card: the kernels that take a tile from counts to maps.
class DeviceTask {
 public:
  DeviceTask(const Task& task, bool may_fuse, const Gemm& gemm = tiled_gemm);

  /// Of floats, each a tile's stride long.
  size_t workspace_rows() const;

  /// `start` and `shared` are as in a Batch, but point to the card.
  void run(const Tile& tile, MapsView start, const SharedLifetimes* shared, float* workspace,
           const Stream& stream) const;

 private:
  bool spreads() const { return !fused_ || fit_; }

  DeviceTables tables_;
  size_t bins_;
  std::optional<FusedNetwork> fused_;
  std::optional<LayeredNetwork> layered_;
  std::vector<Quantity> starts_;  // what a network hands to its fit
  std::optional<FitTask> fit_;
  std::optional<ClosedFormTask> closed_form_;
  DeviceLayer sums_{};
};

}  // namespace annflim::cuda
