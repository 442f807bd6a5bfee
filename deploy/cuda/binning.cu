#include <algorithm>
#include <array>
#include <vector>

#include "deploy/cuda/binning.h"
#include "deploy/cuda/device_maths.h"
#include "deploy/cuda/runtime.h"

namespace annflim::cuda {
namespace {

/// The outputs of one thread.
constexpr int kGroup = 8;

/// Activations lie as (channel, pixel), so that neighbouring threads read neighbouring values. Only the network's two
/// ends are the other way round.
struct Activations {
  float* values;
  size_t per_pixel, per_channel;

  __device__ float& at(size_t pixel, int channel) const { return values[pixel * per_pixel + channel * per_channel]; }
};

struct ConvolutionJob {
  Activations source, target;
  const float* weights;  ///< (group of outputs, row, column, input, output in the group)
  const float* bias;
  int height, width, inputs;
  float leak;
};

__global__ void __launch_bounds__(kThreads) convolution_kernel(const __grid_constant__ ConvolutionJob job) {
  const size_t pixel = own_pixel();
  if (pixel >= static_cast<size_t>(job.height) * job.width) return;
  const int first = static_cast<int>(blockIdx.y) * kGroup;
  float sums[kGroup];
  ANNFLIM_UNROLL
  for (int k = 0; k < kGroup; ++k) sums[k] = job.bias[first + k];
  for (int tap = 0; tap < 9; ++tap) {
    const int y = static_cast<int>(pixel / job.width) + tap / 3 - 1;
    const int x = static_cast<int>(pixel % job.width) + tap % 3 - 1;
    if (y < 0 || y >= job.height || x < 0 || x >= job.width) continue;
    const float* weight = job.weights + static_cast<ptrdiff_t>((first * 9 + tap * kGroup) * job.inputs);
    for (int input = 0; input < job.inputs; ++input, weight += kGroup) {
      const float value = job.source.at(static_cast<size_t>(y) * job.width + x, input);
      ANNFLIM_UNROLL
      for (int k = 0; k < kGroup; ++k) sums[k] += value * weight[k];
    }
  }
  ANNFLIM_UNROLL
  for (int k = 0; k < kGroup; ++k) job.target.at(pixel, first + k) = max(sums[k], job.leak * sums[k]);
}

struct ResamplingJob {
  Activations fine, coarse;
  size_t coarse_pixels, coarse_width;
  int channels;
  bool goes_up;  ///< Adds the coarse to the fine. Otherwise it averages the fine into the coarse.
};

__global__ void __launch_bounds__(kThreads) resampling_kernel(const __grid_constant__ ResamplingJob job) {
  const size_t pixel = own_pixel();
  if (pixel >= job.coarse_pixels) return;
  const size_t corner = 4 * pixel - 2 * (pixel % job.coarse_width);
  for (int channel = 0; channel < job.channels; ++channel) {
    float sum = 0;
    for (size_t part = 0; part < 4; ++part) {
      float& fine = job.fine.at(corner + part / 2 * 2 * job.coarse_width + part % 2, channel);
      sum += fine;
      if (job.goes_up) fine += job.coarse.at(pixel, channel);
    }
    if (!job.goes_up) job.coarse.at(pixel, channel) = sum / 4;
  }
}

/// A thread for each pixel and each kColumns of its values. The job's image is just the rows within reach.
__global__ void __launch_bounds__(kThreads) neighbour_kernel(const __grid_constant__ NeighbourJob job) {
  constexpr int kColumns = NeighbourJob::kColumns;
  const size_t index = own_pixel();
  if (index >= (job.rows.end - job.rows.begin) * job.width) return;
  const size_t pixel = job.rows.begin * job.width + index;
  const size_t first_column = size_t{blockIdx.y} * kColumns;
  const Guidance own = job.guidance[pixel];
  const uint32_t zone = job.zones != nullptr ? job.zones[pixel] : 1;
  const auto reach = static_cast<int>(min(1 / sqrt(own.falloff_per_px2), static_cast<float>(guide::kReachPx)));
  float sums[kColumns]{};
  float photons = 0;
  float variance = 0;
  float moment = 0;
  for (int dy = -reach; dy <= reach && zone != 0; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      // Places before the first wrap round to past the last.
      const size_t y = pixel / job.width + dy;
      const size_t x = pixel % job.width + dx;
      const size_t other = y * job.width + x;
      if (y >= job.height || x >= job.width || (job.zones != nullptr && job.zones[other] != zone)) continue;
      const auto distance2 = static_cast<float>(dx * dx + dy * dy);
      float difference2 = 0;
      ANNFLIM_UNROLL
      for (size_t k = 0; k < Guidance::kTraits; ++k) {
        const float difference = own.traits[k] - job.guidance[other].traits[k];
        difference2 += difference * difference;
      }
      const float likeness = max(1 - own.falloff_per_px2 * distance2 - own.sharpness * difference2, 0);
      const float weight = likeness * likeness * likeness * likeness * guide::taper(distance2);
      if (weight == 0) continue;
      const float counted = job.sums[other].photons;
      photons += weight * counted;
      variance += weight * weight * (job.variances != nullptr ? job.variances[other] : counted);
      moment += weight * counted * distance2;
      ANNFLIM_UNROLL
      for (int k = 0; k < kColumns; ++k) sums[k] += weight * job.values[other * job.columns + first_column + k];
    }
  }
  const bool has_photons = variance > guide::kLeastVariance;
  const float scale = has_photons ? photons / variance : 0;
  ANNFLIM_UNROLL
  for (int k = 0; k < kColumns; ++k) job.binned_values[index * job.columns + first_column + k] = scale * sums[k];
  if (first_column == 0) job.binned[index] = {scale * photons, has_photons ? sqrt(2 * moment / photons) : 0};
}

}  // namespace

class Binning::Card {
 public:
  explicit Card(std::span<const std::span<const float>> parameters) {
    for (size_t index = 0; index < guide::kLayers.size(); ++index) {
      const std::span<const float> weights = parameters[2 * index];
      const size_t taps = 9 * guide::kLayers[index].inputs;
      std::vector<float> grouped(weights.size());
      for (size_t at = 0; at < weights.size(); ++at)
        grouped[(at / taps / kGroup * taps + at % taps) * kGroup + at / taps % kGroup] = weights[at];
      weights_[index] = tables_.upload(grouped);
      biases_[index] = tables_.upload(parameters[2 * index + 1]);
    }
  }

  void run_guide(const float* inputs, size_t height, size_t width, float* outputs) {
    size_t used = 0;
    const size_t pixels = height * width;
    Activations current{upload(used, inputs, pixels * guide::kInputs), guide::kInputs, 1};
    std::vector<Activations> finer;
    for (size_t index = 0; index < guide::kLayers.size(); ++index) {
      const guide::Layer& layer = guide::kLayers[index];
      const size_t own_pixels = pixels >> (2 * layer.level);
      const auto channels = static_cast<int>(layer.inputs);
      if (layer.level > finer.size()) {
        finer.push_back(current);
        current = {take<float>(used, own_pixels * layer.inputs), 1, own_pixels};
        stream_.launch(resampling_kernel, blocks_for(own_pixels),
                       ResamplingJob{finer.back(), current, own_pixels, width >> layer.level, channels, false});
      } else if (layer.level < finer.size()) {
        stream_.launch(resampling_kernel, blocks_for(own_pixels / 4),
                       ResamplingJob{finer.back(), current, own_pixels / 4, width >> finer.size(), channels, true});
        current = finer.back();
        finer.pop_back();
      }
      const bool is_last = index + 1 == guide::kLayers.size();
      const Activations target{take<float>(used, own_pixels * layer.outputs), is_last ? layer.outputs : 1,
                               is_last ? 1 : own_pixels};
      stream_.launch(
          convolution_kernel, dim3(blocks_for(own_pixels), blocks_for(layer.outputs, kGroup)),
          ConvolutionJob{current, target, weights_[index], biases_[index], static_cast<int>(height >> layer.level),
                         static_cast<int>(width >> layer.level), channels, is_last ? 1 : guide::kLeak});
      current = target;
    }
    stream_.wait();
    copy_now(outputs, current.values, pixels * guide::kOutputs * sizeof(float));
  }

  void sum_neighbours(const NeighbourJob& job) {
    constexpr size_t kReach = guide::kReachPx;
    const size_t top = job.rows.begin - std::min(job.rows.begin, kReach);
    const size_t first = top * job.width;
    const size_t binned = job.rows.size() * job.width;
    size_t used = 0;
    NeighbourJob own = job;
    own.height = std::min(job.rows.end + kReach, job.height) - top;
    own.rows = {job.rows.begin - top, job.rows.end - top};
    const size_t pixels = own.height * job.width;
    own.guidance = upload(used, job.guidance + first, pixels);
    own.sums = upload(used, job.sums + first, pixels);
    own.values =
        upload(used, job.values + (first - job.first_value_row * job.width) * job.columns, pixels * job.columns);
    own.binned_values = take<float>(used, binned * job.columns);
    own.binned = take<BinnedPixel>(used, binned);
    if (job.variances != nullptr) own.variances = upload(used, job.variances + first, pixels);
    if (job.zones != nullptr) own.zones = upload(used, job.zones + first, pixels);
    stream_.launch(neighbour_kernel, dim3(blocks_for(binned), blocks_for(job.columns, NeighbourJob::kColumns)), own);
    stream_.wait();
    copy_now(job.binned_values, own.binned_values, binned * job.columns * sizeof(float));
    copy_now(job.binned, own.binned, binned * sizeof(BinnedPixel));
  }

 private:
  /// The next of the pieces of memory, which are kept from call to call.
  template <class Value>
  Value* take(size_t& used, size_t count) {
    if (used == pieces_.size()) pieces_.emplace_back();
    return pieces_[used++].reserve<Value>(count);
  }
  template <class Value>
  Value* upload(size_t& used, const Value* values, size_t count) {
    auto* target = take<Value>(used, count);
    stream_.copy(target, values, count * sizeof(Value));
    return target;
  }

  DeviceTables tables_;
  std::array<const float*, guide::kLayers.size()> weights_{}, biases_{};
  std::deque<Memory> pieces_;
  Stream stream_;
};

Binning::Binning(std::span<const std::span<const float>> parameters) : card_(std::make_unique<Card>(parameters)) {}
Binning::~Binning() = default;

void Binning::run_guide(const float* inputs, size_t height, size_t width, float* outputs) {
  card_->run_guide(inputs, height, width, outputs);
}
void Binning::sum_neighbours(const NeighbourJob& job) { card_->sum_neighbours(job); }

}  // namespace annflim::cuda
