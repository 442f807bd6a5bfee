#pragma once

#include <array>

#include "deploy/fit/fit_plan.h"

// The per-pixel half of a global fit: with the lifetimes given, each pixel's shares are fitted and then eliminated
// from its normal equations (a Schur complement), so that the cost is linear in the pixels.
namespace annflim {

constexpr size_t kLifetimePairs = kMaxComponents * (kMaxComponents + 1) / 2;

/// A cost as a function of the shared log lifetimes alone, to second order.
template <class Value>
struct LifetimeProfile {
  Value cost{};
  std::array<Value, kMaxComponents> descent{};
  std::array<Value, kLifetimePairs> curvature{};  ///< The lower triangle, row after row.
};

/// Each pointer leads to one value for each pixel of the tile.
struct SharedTile {
  const FitPlan& plan;
  CountsView counts;
  std::array<const float*, kMaxComponents> log_tau;
  /// Is filled; or, where `writes_maps`, gives the curvature of each pixel's whole group.
  LifetimeProfile<float*> profile;
  const MapsView& maps;  ///< With the photons.
  bool writes_maps;
  Scratch scratch;  ///< As much as the plan's DecayFitter takes.
};

void fit_with_shared_lifetimes(const SharedTile& tile);

}  // namespace annflim
