#include "deploy/cuda/device_task.h"

#include "deploy/cuda/fitters.h"

namespace annflim::cuda {

DeviceTask::DeviceTask(const Task& task, bool may_fuse, const Gemm& gemm)
    : bins_(task.window.size()), closed_form_(task.closed_form) {
  if (task.fit) fit_ = upload(*task.fit, tables_);
  if (closed_form_) sums_ = upload(linear_layer(closed_form_->weights, bins_), tables_);
  if (!task.network) return;
  if (may_fuse && FusedNetwork::can_run(*task.network)) {
    fused_.emplace(*task.network, bins_, task.first_photon_bin);
  } else {
    layered_.emplace(*task.network, bins_, gemm);
  }
  for (size_t index = 0; fit_ && index < kQuantityCount; ++index) {
    if (task.network->ends.outputs.items[index].unit >= 0) starts_.push_back(static_cast<Quantity>(index));
  }
}

size_t DeviceTask::workspace_rows() const {
  return (spreads() ? bins_ : 0) + starts_.size() + (layered_ ? layered_->workspace_rows() : sums_.outputs);
}

void DeviceTask::run(const Tile& tile, MapsView start, const SharedLifetimes* shared, float* workspace,
                     const Stream& stream) const {
  float* const counts = workspace;
  if (spreads()) {
    spread_counts(tile, counts, stream);
    workspace += bins_ * tile.stride();
  }

  Tile of_network = tile;
  if (!starts_.empty()) {
    start = {};
    for (const Quantity quantity : starts_) {
      start.value[quantity] = workspace;
      workspace += tile.stride();
    }
    start.value[Quantity::kPhotons] = tile.maps.value[Quantity::kPhotons];
    start.status = tile.maps.status;
    of_network.maps = start;
  }
  if (fused_) fused_->run(of_network, stream);
  if (layered_) layered_->run(of_network, counts, workspace, stream);

  if (closed_form_) {
    tiled_gemm({sums_, counts, workspace, tile.stride()}, stream);
    finish_closed_form(tile, *closed_form_, workspace, stream);
  }
  if (!fit_) return;
  const FitJob job{tile, *fit_, counts, start};
  shared != nullptr ? fit_shared_lifetimes(job, *shared, stream) : fit_pixels(job, stream);
}

}  // namespace annflim::cuda
