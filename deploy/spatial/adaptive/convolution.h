#pragma once

#include <vector>

#include "deploy/spatial/adaptive/guide_file.h"

namespace annflim {

/// A layer of the guide on the CPU, a row at a time. Along the row it is Winograd's F(4, 3), which takes half of the
/// multiplications. Rows are (pixel, channel), with a pixel of zeros before the first.
class Convolution {
 public:
  Convolution(const guide::Layer& shape, const GuideWeights::Layer& weights, bool is_linear);

  /// The pixels that a row of that width must have room for. Those past the width are zeros.
  static size_t room_px(size_t width) { return tiles(width) * kTilePx + 2; }
  static size_t transformed_floats(size_t width, size_t channels) { return kPoints * tiles(width) * channels; }

  void transform(const float* row, size_t width, float* transformed) const;
  /// From the transforms of three rows. `products` has room for a transform of the outputs.
  void apply(const std::array<const float*, 3>& transformed, size_t width, float* products, float* row) const;

  static constexpr size_t kTilePx = 4;
  static constexpr size_t kPoints = 6;
  /// Tiles are multiplied this many at a time, or a divisor of it.
  static constexpr size_t kBlockTiles = 12;
  static size_t tiles(size_t width) {
    return (width + kTilePx * kBlockTiles - 1) / (kTilePx * kBlockTiles) * kBlockTiles;
  }

  struct Packed {
    guide::Layer shape;
    size_t block_outputs;
    std::vector<float> weight;  ///< (point, block of outputs, row, input, output in the block)
    std::vector<float> bias;
    float leak;
  };

 private:
  Packed packed_;
};

}  // namespace annflim
