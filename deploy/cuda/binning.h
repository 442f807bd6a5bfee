#pragma once

#include <memory>
#include <span>

#include "deploy/maths/guide_tables.h"

namespace annflim::cuda {

/// Adaptive binning on the card. All pointers are the host's. One thread may use it at a time, and everything throws
/// Fault.
class Binning {
 public:
  /// Of each of guide::kLayers in turn, the weights as (outputs, rows, columns, inputs) and then the bias.
  explicit Binning(std::span<const std::span<const float>> parameters);
  ~Binning();

  /// From (pixel, guide::kInputs) to (pixel, guide::kOutputs), of an image whose sides are multiples of guide::kCellPx.
  void run_guide(const float* inputs, size_t height, size_t width, float* outputs);
  void sum_neighbours(const NeighbourJob& job);

 private:
  class Card;
  std::unique_ptr<Card> card_;
};

}  // namespace annflim::cuda
