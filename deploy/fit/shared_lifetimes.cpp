#include "deploy/fit/fit_plan.h"

#include "deploy/core/status.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/fit/shared_lifetimes.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"

void fit_shared_tile(const FitPlan& plan, const SharedLifetimes& shared, CountsView tile, const MapsView& maps,
                     Scratch scratch) {
  Real* counts = scratch.take<Real>(kLanes * plan.window.size());
  constexpr std::array kByComponents{fit_with_given_lifetimes<1, LaneCounts>, fit_with_given_lifetimes<2, LaneCounts>,
                                     fit_with_given_lifetimes<3, LaneCounts>};
  for (size_t first = 0; first < tile.pixels; first += kLanes) {
    const size_t left = tile.pixels - first;
    gather_lanes(tile.slice(first, left), plan.window.begin, plan.window.size(), counts);
    kByComponents[plan.options.bounds.components - 1](plan.float_tables, shared, {counts}, {maps, first, left});
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(fit_shared_tile);
void fit_with_shared_lifetimes(const FitPlan& plan, const SharedLifetimes& shared, CountsView counts,
                               const MapsView& maps, Scratch scratch) {
  HWY_DYNAMIC_DISPATCH(fit_shared_tile)(plan, shared, counts, maps, scratch);
}
}  // namespace annflim
#endif
