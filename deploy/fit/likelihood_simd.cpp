#include "deploy/core/status.h"
#include "deploy/fit/fit_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/fit/likelihood_simd.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "deploy/maths/all-inl.h"
// The maths comes first.
#include "deploy/fit/tile_fit-inl.h"

void fit_likelihood(const TileFit& job) { fit_tile_by_layout<false>(job); }

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(fit_likelihood);
void fit_likelihood_simd(const TileFit& job) { HWY_DYNAMIC_DISPATCH(fit_likelihood)(job); }
}  // namespace annflim
#endif
