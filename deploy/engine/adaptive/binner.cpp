#include "deploy/engine/adaptive/binner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/cuda/backend.h"

namespace annflim {
namespace {

/// With the weights of the guide's check.
bool sums_agree(cuda::Binning& gpu, std::span<const float> outputs) {
  constexpr size_t kSide = GuideWeights::kCheckSide;
  constexpr size_t kColumns = NeighbourJob::kColumns;
  std::vector<Guidance> guidance(kSide * kSide);
  to_guidance(outputs.data(), guidance.size(), guidance.data());
  const std::vector<DelaySums> sums(guidance.size(), {1});
  std::vector<float> values(guidance.size() * kColumns);
  std::iota(values.begin(), values.end(), 1.0F);
  std::vector<BinnedPixel> binned(guidance.size());
  std::vector<float> wanted(values.size());
  std::vector<float> found(values.size());
  NeighbourJob job{kSide, kSide, guidance.data(), sums.data(),  nullptr, nullptr, {0, kSide}, kColumns, values.data(),
                   0,     true,  wanted.data(),   binned.data()};
  ThreadPool caller_only(1);
  sum_weighted_neighbours(job, caller_only);
  job.binned_values = found.data();
  gpu.sum_neighbours(job);
  return std::ranges::equal(found, wanted, [](float a, float b) { return std::abs(a - b) <= 1e-3 * b; });
}

std::unique_ptr<cuda::Binning> checked_gpu() {
  const GuideWeights& weights = Guide::built_in().weights();
  std::vector<std::span<const float>> parameters;
  for (const GuideWeights::Layer& layer : weights.layers)
    parameters.insert(parameters.end(), {layer.weight, layer.bias});
  auto gpu = std::make_unique<cuda::Binning>(parameters);
  std::vector<float> outputs(weights.check_outputs.size());
  gpu->run_guide(weights.check_inputs.data(), GuideWeights::kCheckSide, GuideWeights::kCheckSide, outputs.data());
  if (!weights.passes_check(outputs) || !sums_agree(*gpu, outputs))
    throw cuda::Fault("--bin auto fails its self-check on the GPU");
  return gpu;
}

void guide_on(cuda::Binning& gpu, const PhotonImage& image, ThreadPool& pool, Guidance* guidance) {
  constexpr size_t kCardBandPixels = size_t{1} << 19U;
  constexpr size_t kTaskRows = 32;
  const size_t width = round_up(image.width, guide::kCellPx);
  const size_t band_rows = round_up(std::max(kCardBandPixels / width, 2 * guide::kSightPx), guide::kCellPx);
  for (size_t first = 0; first < image.height; first += band_rows) {
    const IndexRange seen{first - std::min(first, guide::kSightPx),
                          std::min(first + band_rows + guide::kSightPx, image.height)};
    const size_t height = round_up(seen.size(), guide::kCellPx);
    std::vector<float> inputs(height * width * guide::kInputs);
    std::vector<float> outputs(height * width * guide::kOutputs);
    pool.parallel_for(divide_up(seen.size(), kTaskRows), [&](size_t task, size_t /*worker*/) {
      const size_t top = seen.begin + task * kTaskRows;
      fill_guide_inputs(image, {top, std::min(top + kTaskRows, seen.end)},
                        &inputs[task * kTaskRows * width * guide::kInputs], width * guide::kInputs);
    });
    gpu.run_guide(inputs.data(), height, width, outputs.data());
    pool.parallel_for(std::min(band_rows, image.height - first), [&](size_t row, size_t /*worker*/) {
      to_guidance(&outputs[(first + row - seen.begin) * width * guide::kOutputs], image.width,
                  guidance + (first + row) * image.width);
    });
  }
}

}  // namespace

void Binner::use_gpu(Device device) { device_ = device; }

void Binner::report(Log& log) const {
  if (failure_) log.note("the CPU took over the binning, since {} (--device)", *failure_);
}

bool Binner::on_gpu(const std::function<void()>& work) const {
  const std::scoped_lock lock(mutex_);
  if (device_ == Device::kCpu || failure_) return false;
  try {
    if (!gpu_) gpu_ = checked_gpu();
    work();
    return true;
  } catch (const cuda::Fault& fault) {
    if (device_ == Device::kCuda) bad_data("{}; or use --device cpu", fault.what());
    failure_ = fault.what();
    gpu_.reset();
    return false;
  }
}

void Binner::guide(const PhotonImage& image, ThreadPool& pool, Guidance* guidance) const {
  if (!on_gpu([&] { guide_on(*gpu_, image, pool, guidance); })) Guide::built_in().guide(image, pool, guidance);
}

void Binner::sum_neighbours(const NeighbourJob& job, ThreadPool& pool) const {
  if (!on_gpu([&] { gpu_->sum_neighbours(job); })) sum_weighted_neighbours(job, pool);
}

}  // namespace annflim
