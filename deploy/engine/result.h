#pragma once

#include <array>
#include <optional>
#include <vector>

#include "deploy/core/statistics.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// Exact totals over any number of planes.
struct MapTotals {
  size_t pixels = 0;
  PerQuantity<Moments> moments;
  std::array<size_t, 256> by_status{};

  void add(const Maps& maps);
};

/// The fit of one image, or of all planes of a stack.
struct Result {
  struct Stack {
    size_t planes;
    size_t pixel_step;  ///< The montage has every so many'th row and column.
    MapTotals totals;
  };

  Maps maps;                  ///< Of a stack, a montage of its planes.
  std::vector<double> decay;  ///< The unbinned sum of the pixels that have an estimate, over all bins.
  size_t pooled_pixels = 0;
  PooledFit pooled;
  std::optional<Stack> stack;

  MapTotals totals() const;
};

}  // namespace annflim
