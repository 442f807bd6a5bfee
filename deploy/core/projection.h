#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/interval.h"

namespace annflim {

/// Weighted sums of a histogram's bins, packed for the kernel in projection-inl.h. They are a network's first layer,
/// and all that the closed forms need of a histogram.
struct Projection {
  /// Sums are computed this many at a time.
  static constexpr size_t kColumns = 16;
  /// The most pixels that are projected together, on any target.
  static constexpr size_t kMostBlockPixels = 64;
  /// A whole number of blocks on every target, whose counts fit in the second-level cache.
  static constexpr size_t kTilePixels = 192;
  /// Up to here counts fit 16 signed bits, and their products with such weights add up within 32.
  static constexpr float kMostIntegerPhotons = 32767;

  /// A pixel's sums can stand in for its histogram: kColumns floats, of which this one is its photons.
  static constexpr size_t kPhotonColumn = kColumns - 1;

  /// For such sums, which it hands on as they are.
  static Projection of_sums(size_t columns);

  /// `weights` is (columns, bins of the window), and may be empty.
  Projection(std::span<const float> weights, IndexRange bins);

  size_t columns() const { return unit.size(); }
  size_t scratch_bytes() const;

  IndexRange window;
  std::vector<float> unit;  ///< Of each column's packed weights.
  Buffer storage;
  const int16_t* integers = nullptr;  ///< (columns / kColumns, pairs of bins, kColumns, 2)
  const float* floats = nullptr;      ///< (columns / kColumns, bins, kColumns); null for `of_sums`.
};

}  // namespace annflim
