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

using Tables = ClosedFormTables<float>;

template <ClosedFormKind Kind>
HWY_FLATTEN void run_formula(const Tables& tables, const float* sums, const LaneMaps& maps) {
  write_closed_form(Kind, tables, BlockRows{sums}, maps);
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
      const LaneMaps place{maps, first + lane, count - lane};
      if (kind == ClosedFormKind::kPhasor) {
        run_formula<ClosedFormKind::kPhasor>(tables, sums + lane, place);
      } else if (kind == ClosedFormKind::kBcmm) {
        run_formula<ClosedFormKind::kBcmm>(tables, sums + lane, place);
      } else {
        run_formula<ClosedFormKind::kCmm>(tables, sums + lane, place);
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
