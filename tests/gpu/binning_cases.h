#pragma once

#include <span>
#include <vector>

#include "deploy/maths/guide_tables.h"

// Work for the kernels of adaptive binning, and its answers by plain loops in double precision.

namespace annflim::gpu_check {

/// The guide with random weights, and an image of random inputs.
struct GuideCase {
  GuideCase(size_t rows, size_t columns);

  std::vector<std::span<const float>> parameters() const { return {tensors.begin(), tensors.end()}; }
  std::vector<double> solve() const;

  size_t height, width;
  std::vector<std::vector<float>> tensors;
  std::vector<float> inputs;
};

/// A dim image in three zones, of which one is masked, with random guidance.
struct NeighbourCase {
  NeighbourCase(size_t height, size_t width);
  NeighbourCase(const NeighbourCase&) = delete;
  NeighbourCase& operator=(const NeighbourCase&) = delete;

  /// What the job should leave in `binned_values`.
  std::vector<double> solve() const;

  std::vector<Guidance> guidance;
  std::vector<DelaySums> sums;
  std::vector<uint32_t> zones;
  std::vector<float> values, binned_values;
  std::vector<BinnedPixel> binned;
  NeighbourJob job{};
};

}  // namespace annflim::gpu_check
