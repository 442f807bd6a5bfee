#include "deploy/fit/shared_lifetimes.h"

#include "deploy/core/status.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/fit/shared_lifetimes.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"
namespace {
#include "deploy/fit/write_estimates-inl.h"

/// Scatter is always in the layout, and merely fixed where it is not wanted.
template <int Components>
void fit_block(const SharedTile& tile, size_t first, Real* counts) {
  using L = Layout<Components, true, false>;
  FitTables<Real> tables = tile.plan.float_tables;
  tables.holds_lifetimes = true;
  const size_t left = tile.counts.pixels - first;
  gather_lanes(tile.counts.slice(first, left), tile.plan.window.begin, tile.plan.window.size(), counts);
  const Lane photons = load_first(tile.maps.value[Quantity::kPhotons] + first, left);

  Lane best[L::kSize];
  for (int k = 0; k < L::kSize; ++k) {
    best[k] = k < L::kSplit ? load_first(tile.log_tau[k] + first, left)
                            : clamp(k < L::kBackground ? Real(0.5) : Real(0.03), tables.low[L::slot_of(k)],
                                    tables.high[L::slot_of(k)]);
  }
  BoundedSearch<L> search{};
  search.restart(Mask(true), best);
  NormalEquations<L::kSize> at_best{};
  Mask converged(false);
  // A lane's result is kept as it is when it finishes, however long its neighbours go on.
  for (Mask busy(true); any(busy);) {
    const Mask finished =
        search.advance(tables, cost_equations(tables, Mixture<L>(tables, search.trial), LaneCounts{counts}, photons));
    for (int k = 0; k < L::kSize; ++k) best[k] = choose(busy, search.best[k], best[k]);
    at_best.take_where(busy, search.at_best);
    converged = converged || (busy && search.converged);
    busy = busy && !finished;
  }
  const Mask solved = at_best.cost < Real(1e30);
  eliminate_shares<L>(tables, best, at_best);

  if (tile.writes_maps) {
    Symmetric<Components> of_others;
    for (int k = 0; k < Components * (Components + 1) / 2; ++k) {
      of_others.items[k] = load_first(tile.profile.curvature[k] + first, left) - at_best.curvature.items[k];
    }
    return LaneWriter{tile.maps, first, left}.write_fit<L>(tables, best, {counts}, solved, converged, &of_others);
  }
  store_first(choose(solved, at_best.cost, 0), tile.profile.cost + first, left);
  for (int k = 0; k < Components; ++k)
    store_first(choose(solved, at_best.descent[k], 0), tile.profile.descent[k] + first, left);
  for (int k = 0; k < Components * (Components + 1) / 2; ++k) {
    store_first(choose(solved, at_best.curvature.items[k], 0), tile.profile.curvature[k] + first, left);
  }
}

}  // namespace

void fit_shared_tile(const SharedTile& tile) {
  Scratch scratch = tile.scratch;
  Real* counts = scratch.take<Real>(kLanes * tile.plan.window.size());
  constexpr std::array kByComponents{fit_block<1>, fit_block<2>, fit_block<3>};
  for (size_t first = 0; first < tile.counts.pixels; first += kLanes)
    kByComponents[tile.plan.options.bounds.components - 1](tile, first, counts);
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(fit_shared_tile);
void fit_with_shared_lifetimes(const SharedTile& tile) { HWY_DYNAMIC_DISPATCH(fit_shared_tile)(tile); }
}  // namespace annflim
#endif
