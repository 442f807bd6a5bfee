#include "deploy/cuda/fused_network.h"

#include <algorithm>

#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/row_reader.h"

namespace annflim::cuda {
namespace {

constexpr int kColumns = FusedNetwork::kColumns;
constexpr int kPhotonColumn = kColumns - 1;
constexpr int kMarginBins = RowReader<uint16_t>::kChunkBins;

struct FusedJob {
  Tile tile;
  FusedNetwork::Tables network;
};

/// Each weight that is loaded serves all of a thread's pixels, and it has as many as its registers hold.
template <int Width>
constexpr int kOwnPixels = FusedNetwork::kWidest / Width;

/// The three stages take turns.
template <int Width>
union Stages {
  struct {
    StagedRows<kOwnPixels<Width> * kThreads> rows;
    float4 weights[kMarginBins * kColumns / 4];
  } projection;
  float4 layer[(Width + 1) * Width / 4];
  float ends[FusedNetwork::kMostEndUnits][kThreads];
};

__device__ __forceinline__ void stage(const float* numbers, int quads, float4* staged) {
  for (int quad = static_cast<int>(threadIdx.x); quad < quads; quad += kThreads)
    staged[quad] = reinterpret_cast<const float4*>(numbers)[quad];
}

/// Adds one input of each pixel to kColumns of its sums, from `first` on.
template <int Pixels, int Width, int Count>
__device__ __forceinline__ void add_input(const float4* weights, const float (&inputs)[Pixels][Count], int input,
                                          int first, float (&sums)[Pixels][Width]) {
  ANNFLIM_UNROLL
  for (int quad = 0; quad < kColumns / 4; ++quad) {
    const float4 weight = weights[quad];
    ANNFLIM_UNROLL
    for (int own = 0; own < Pixels; ++own) {
      sums[own][first + 4 * quad] += weight.x * inputs[own][input];
      sums[own][first + 4 * quad + 1] += weight.y * inputs[own][input];
      sums[own][first + 4 * quad + 2] += weight.z * inputs[own][input];
      sums[own][first + 4 * quad + 3] += weight.w * inputs[own][input];
    }
  }
}

template <class Sample, int Width>
__device__ __forceinline__ void project(const FusedJob& job, Stages<Width>& shared,
                                        float (&sums)[kOwnPixels<Width>][Width]) {
  using Reader = RowReader<Sample>;
  const Tile& tile = job.tile;
  for (int chunk_bin = Reader::first_chunk_bin(tile); chunk_bin < tile.first_bin + tile.bins;
       chunk_bin += Reader::kChunkBins) {
    Reader::fetch(tile, chunk_bin, shared.projection.rows);
    stage(job.network.projection + (chunk_bin - tile.first_bin) * kColumns, Reader::kChunkBins * kColumns / 4,
          shared.projection.weights);
    __syncthreads();
    for (int unit = 0; unit < kChunkUnits; ++unit) {
      float counts[kOwnPixels<Width>][Reader::kUnitBins];
      ANNFLIM_UNROLL
      for (int own = 0; own < kOwnPixels<Width>; ++own)
        Reader::unpack(shared.projection.rows.units[own * kThreads + threadIdx.x][unit], counts[own]);
      ANNFLIM_UNROLL
      for (int k = 0; k < Reader::kUnitBins; ++k)
        add_input(shared.projection.weights + (unit * Reader::kUnitBins + k) * kColumns / 4, counts, k, 0, sums);
    }
    __syncthreads();
  }
}

/// The loops are unrolled, since registers cannot be indexed; a narrow layer skips whole blocks of them.
template <int Pixels, int Width>
__device__ __forceinline__ void run_layer(const float4* numbers, int inputs, int outputs, Activation kind,
                                          float (&values)[Pixels][Width]) {
  float sums[Pixels][Width];
  ANNFLIM_UNROLL
  for (int unit = 0; unit < Width; ++unit) {
    ANNFLIM_UNROLL
    for (int own = 0; own < Pixels; ++own)
      sums[own][unit] = reinterpret_cast<const float*>(numbers)[Width * Width + unit];
  }
  ANNFLIM_UNROLL
  for (int first = 0; first < Width; first += kColumns) {
    ANNFLIM_UNROLL
    for (int first_input = 0; first_input < Width; first_input += kColumns) {
      if (first >= outputs || first_input >= inputs) continue;
      ANNFLIM_UNROLL
      for (int k = 0; k < kColumns; ++k)
        add_input(numbers + ((first_input + k) * Width + first) / 4, values, first_input + k, first, sums);
    }
  }
  ANNFLIM_UNROLL
  for (int own = 0; own < Pixels; ++own) {
    ANNFLIM_UNROLL
    for (int unit = 0; unit < Width; ++unit) values[own][unit] = activate(kind, sums[own][unit]);
  }
}

template <class Sample, int Width>
__global__ void __launch_bounds__(kThreads) fused_kernel(const __grid_constant__ FusedJob job) {
  constexpr int kPixels = kOwnPixels<Width>;
  __shared__ Stages<Width> shared;
  const FusedNetwork::Tables& network = job.network;

  float values[kPixels][Width] = {};
  project<Sample>(job, shared, values);
  float photons[kPixels];
  ANNFLIM_UNROLL
  for (int own = 0; own < kPixels; ++own) {
    photons[own] = values[own][kPhotonColumn];
    const InputScaling scaling(network.ends, max(photons[own], 1e-6F));
    ANNFLIM_UNROLL
    for (int k = 0; k < kPhotonColumn; ++k)
      values[own][k] =
          scaling.of_projection(values[own][k], network.offset[k], network.scale[k], network.half_photons[k]);
    values[own][kPhotonColumn] = scaling.of_photons(network.offset[kPhotonColumn], network.scale[kPhotonColumn]);
  }

  for (int index = 0; index < network.layer_count; ++index) {
    const auto& layer = network.layers[index];
    stage(layer.numbers, (Width + 1) * Width / 4, shared.layer);
    __syncthreads();
    run_layer(shared.layer, layer.inputs, layer.outputs, layer.activation, values);
    __syncthreads();
  }

  // The outputs pick their units by number, so these go to the thread's own column of shared memory.
  ANNFLIM_UNROLL
  for (int own = 0; own < kPixels; ++own) {
    const size_t pixel = (size_t{blockIdx.x} * kPixels + own) * kThreads + threadIdx.x;
    if (pixel >= job.tile.pixels || !select_pixel(job.tile, pixel, photons[own])) continue;
    ANNFLIM_UNROLL
    for (int unit = 0; unit < FusedNetwork::kMostEndUnits; ++unit) shared.ends[unit][threadIdx.x] = values[own][unit];
    const LaneMaps place{job.tile.maps, pixel, 1};
    OutputScaling<Column>(network.ends, {&shared.ends[0][0] + threadIdx.x, kThreads}, photons[own], place).write_maps();
  }
}

template <int Width>
void launch_fused(const FusedJob& job, const Stream& stream) {
  stream.launch(job.tile.type == SampleType::kUint16 ? fused_kernel<uint16_t, Width> : fused_kernel<float, Width>,
                blocks_for(job.tile.pixels, size_t{kOwnPixels<Width>} * kThreads), job);
}

std::vector<Layer> chain_of(const NetworkPlan& plan) {
  std::vector<Layer> layers = plan.trunk;
  layers.insert(layers.end(), plan.groups[0].begin(), plan.groups[0].end());
  return layers;
}

}  // namespace

bool FusedNetwork::can_run(const NetworkPlan& plan) {
  if (plan.input.transform != InputTransform::kProjection || plan.input.size() > kColumns || plan.groups.size() != 1)
    return false;
  const std::vector<Layer> layers = chain_of(plan);
  return layers.size() <= kMostLayers && layers.back().outputs() <= kMostEndUnits &&
         std::all_of(layers.begin(), layers.end(), [](const Layer& layer) { return layer.outputs() <= kWidest; });
}

FusedNetwork::FusedNetwork(const NetworkPlan& plan, size_t window_bins, size_t first_photon_bin) {
  const NetworkInput& input = plan.input;
  // The last input, log photons, always takes the last column.
  const auto column_of = [&](size_t index) { return index + 1 < input.size() ? index : size_t{kPhotonColumn}; };
  std::vector<float> projection((window_bins + 2 * size_t{kMarginBins}) * kColumns);
  for (size_t index = 0; index < input.size(); ++index) {
    tables_.offset[column_of(index)] = input.offset[index];
    tables_.scale[column_of(index)] = input.scale[index];
    tables_.half_photons[column_of(index)] = input.half_photons[index];
    for (size_t bin = 0; bin < window_bins; ++bin)
      projection[(kMarginBins + bin) * kColumns + column_of(index)] = index + 1 < input.size()
                                                                          ? input.projection[index * window_bins + bin]
                                                                          : static_cast<float>(bin >= first_photon_bin);
  }
  tables_.projection = memory_.upload(projection) + kMarginBins * kColumns;
  tables_.ends = plan.ends;

  const std::vector<Layer> layers = chain_of(plan);
  for (const Layer& layer : layers) width_ = layer.outputs() > width_ ? size_t{kWidest} : width_;
  for (const Layer& layer : layers) {
    const bool is_first = tables_.layer_count == 0;
    std::vector<float> numbers((width_ + 1) * width_);
    for (size_t unit = 0; unit < layer.outputs(); ++unit) {
      for (size_t k = 0; k < layer.inputs(); ++k)
        numbers[(is_first ? column_of(k) : k) * width_ + unit] = layer.weight[unit * layer.inputs() + k];
      numbers[width_ * width_ + unit] = layer.bias[unit];
    }
    tables_.layers[tables_.layer_count++] = {memory_.upload(numbers), static_cast<int>(layer.inputs()),
                                             static_cast<int>(layer.outputs()), layer.activation};
  }
}

void FusedNetwork::run(const Tile& tile, const Stream& stream) const {
  width_ == kWidest ? launch_fused<kWidest>({tile, tables_}, stream)
                    : launch_fused<kWidest / 2>({tile, tables_}, stream);
}

}  // namespace annflim::cuda
