#include "deploy/cuda/layered_network.h"

#include <algorithm>
#include <utility>

#include "deploy/cuda/device_maths.h"

namespace annflim::cuda {
namespace {

struct InputJob {
  Tile tile;
  NetworkEnds ends;
  const float* offset;
  const float* scale;
  const float* half_photons;
  int count;
  const float* counts;
  float* inputs;  ///< Holds the projection, if the network has one.
};

__global__ void __launch_bounds__(kThreads) input_kernel(const __grid_constant__ InputJob job) {
  const size_t pixel = own_pixel();
  const size_t stride = job.tile.stride();
  // The products run over every column, so those of the other pixels get numbers too.
  const InputScaling scaling(job.ends,
                             is_selected(job.tile, pixel) ? job.tile.maps.value[Quantity::kPhotons][pixel] : 1e9F);
  for (int row = 0; row < job.count; ++row) {
    float& input = job.inputs[row * stride + pixel];
    if (job.ends.transform != InputTransform::kProjection) {
      const float count = count_without_drift(Column{job.counts + pixel, stride}, row, job.count, job.ends.drift_bins);
      input = scaling.of_count(count, job.offset[row], job.scale[row]);
    } else if (row + 1 < job.count) {
      input = scaling.of_projection(input, job.offset[row], job.scale[row], job.half_photons[row]);
    } else {
      input = scaling.of_photons(job.offset[row], job.scale[row]);
    }
  }
}

struct OutputJob {
  Tile tile;
  NetworkEnds ends;
  const float* units;
};

__global__ void __launch_bounds__(kThreads) output_kernel(const __grid_constant__ OutputJob job) {
  const size_t pixel = own_pixel();
  if (!is_selected(job.tile, pixel)) return;
  const LaneMaps place{job.tile.maps, pixel, 1};
  OutputScaling<Column>(job.ends, {job.units + pixel, job.tile.stride()}, place.read(Quantity::kPhotons), place)
      .write_maps();
}

}  // namespace

LayeredNetwork::LayeredNetwork(const NetworkPlan& plan, size_t window_bins, Gemm gemm)
    : gemm_(std::move(gemm)),
      ends_(plan.ends),
      offset_(tables_.upload(plan.input.offset)),
      scale_(tables_.upload(plan.input.scale)),
      half_photons_(tables_.upload(plan.input.half_photons)),
      inputs_(plan.input.size()),
      widest_(inputs_) {
  if (!plan.input.projection.empty()) projection_ = upload(linear_layer(plan.input.projection, window_bins), tables_);
  const auto upload_all = [&](const std::vector<Layer>& layers) {
    std::vector<DeviceLayer> uploaded;
    for (const Layer& layer : layers) {
      uploaded.push_back(upload(layer, tables_));
      widest_ = std::max(widest_, layer.outputs());
    }
    return uploaded;
  };
  trunk_ = upload_all(plan.trunk);
  for (const std::vector<Layer>& group : plan.groups) {
    groups_.push_back(upload_all(group));
    end_units_ += group.back().outputs();
  }
}

void LayeredNetwork::run(const Tile& tile, const float* counts, float* workspace, const Stream& stream) const {
  const size_t stride = tile.stride();
  float* shared = workspace;
  float* spare = shared + widest_ * stride;
  float* other = spare + widest_ * stride;
  float* const ends = other + widest_ * stride;

  if (projection_) gemm_({*projection_, counts, shared, stride}, stream);
  stream.launch(input_kernel, blocks_for(stride),
                InputJob{tile, ends_, offset_, scale_, half_photons_, static_cast<int>(inputs_), counts, shared});
  for (const DeviceLayer& layer : trunk_) {
    gemm_({layer, shared, spare, stride}, stream);
    std::swap(shared, spare);
  }
  float* next_end = ends;
  for (const std::vector<DeviceLayer>& group : groups_) {
    const float* inputs = shared;
    for (const DeviceLayer& layer : group) {
      gemm_({layer, inputs, &layer == &group.back() ? next_end : spare, stride}, stream);
      inputs = spare;
      std::swap(spare, other);
    }
    next_end += group.back().outputs * stride;
  }
  stream.launch(output_kernel, blocks_for(stride), OutputJob{tile, ends_, ends});
}

}  // namespace annflim::cuda
