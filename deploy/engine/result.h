#pragma once

#include <array>
#include <optional>
#include <vector>

#include "deploy/core/statistics.h"
#include "deploy/core/status.h"
#include "deploy/engine/derived/derived_maps.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/error_budget.h"

namespace annflim {

struct Plan;
struct PooledModel;

/// Exact totals over any number of planes.
struct MapTotals {
  size_t pixels = 0;
  PerQuantity<Moments> moments;
  std::array<size_t, status::kBits.size()> flagged{};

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
  std::vector<ComponentTrial> evidence;
  int supported_components = 1;
  PerQuantity<ErrorBudget> budget;  ///< Of the pooled fit.
  std::optional<Stack> stack;
  std::array<ValueAndSigma, kOfAnisotropy.size()> anisotropy;  ///< Of a polarised pair's pooled decays.

  /// Makes the pooled fit, with `model` in place of the plan's.
  static Result of(const Plan& plan, Maps maps, std::vector<double> decay, size_t pooled_pixels,
                   const PooledModel* model = nullptr);
  MapTotals totals() const;
};

}  // namespace annflim
