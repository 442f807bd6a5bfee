#include <cmath>
#include <cstring>

#include "deploy/core/status.h"
#include "deploy/fit/closed_form.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/fit/closed_form_simd.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"
namespace {
#include "deploy/core/projection-inl.h"
#include "deploy/fit/write_estimates-inl.h"

using Tables = ClosedFormTables<float>;

template <int Size, ClosedFormEstimates Formula(const Tables&, const WeightedSums<Size>&)>
HWY_FLATTEN void run_formula(const Tables& tables, const float* sums, const MapsView& maps, size_t first,
                             size_t count) {
  WeightedSums<Size> pixel;
  for (int k = 0; k < Size; ++k) pixel.sums[k] = load(sums + k * kBlock);
  for (int k = 0; k < Size * (Size + 1) / 2; ++k) pixel.covariance.items[k] = load(sums + (Size + k) * kBlock);
  const ClosedFormEstimates result = Formula(tables, pixel);

  const LaneWriter writer{maps, first, count};
  writer.write(Quantity::kTauMean, result.tau_mean_ns);
  writer.write(Quantity::kTau1, result.tau1_ns);
  writer.write(Quantity::kTau2, result.tau2_ns);
  writer.write(Quantity::kFraction1, result.fraction1);
  writer.write(Quantity::kG, result.g);
  writer.write(Quantity::kS, result.s);
  writer.write(Quantity::kTauPhase, result.tau_phase_ns);
  writer.write(Quantity::kTauModulation, result.tau_modulation_ns);
  writer.write_status(is_finite(result.tau_mean_ns.value + result.g.sigma + result.s.sigma), Mask(true),
                      result.at_limit, result.unresolved);
}

}  // namespace

void closed_form_tile(ClosedFormKind kind, const Tables& tables, const Projection& projection, CountsView tile,
                      const MapsView& maps, Scratch scratch) {
  Projector projector(projection, scratch);
  auto* sums = scratch.take<float>(Projection::kColumns * kBlock);
  for (size_t first = 0; first < tile.pixels; first += kBlock) {
    const size_t count = std::min(kBlock, tile.pixels - first);
    projector.set_photons(maps.value[Quantity::kPhotons] + first, count);
    projector.project(tile.slice(first, count), sums);
    for (size_t lane = 0; lane < count; lane += kLanes) {
      if (kind == ClosedFormKind::kPhasor) {
        run_formula<3, phasor>(tables, sums + lane, maps, first + lane, count - lane);
      } else if (kind == ClosedFormKind::kBcmm) {
        run_formula<4, lifetimes_from_moments>(tables, sums + lane, maps, first + lane, count - lane);
      } else {
        run_formula<2, lifetime_from_ratio>(tables, sums + lane, maps, first + lane, count - lane);
      }
    }
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(closed_form_tile);
void run_closed_form(ClosedFormKind kind, const ClosedFormTables<float>& tables, const Projection& projection,
                     CountsView tile, const MapsView& maps, Scratch scratch) {
  HWY_DYNAMIC_DISPATCH(closed_form_tile)(kind, tables, projection, tile, maps, scratch);
}
}  // namespace annflim
#endif
