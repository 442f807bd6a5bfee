#include <algorithm>
#include <cstdint>

#include "deploy/core/status.h"
#include "deploy/decay/exact_maths.h"
#include "deploy/fit/fit_plan.h"

namespace annflim {
namespace exact {
namespace {

constexpr size_t kLanes = 1;

Lane load_first(const float* values, size_t /*count*/) { return *values; }

template <class Value>
void store_first(Lane lane, Value* values, size_t /*count*/) {
  *values = static_cast<Value>(lane);
}

void gather_lanes(CountsView counts, size_t first_bin, size_t count, Real* lanes) {
  counts.visit([&](const auto* histogram) { std::copy_n(histogram + first_bin, count, lanes); });
}

#include "deploy/fit/tile_fit-inl.h"

}  // namespace
}  // namespace exact

void fit_exactly(const TileFit& job) {
  if (job.plan.options.cost == Cost::kPoisson) {
    exact::fit_tile_by_layout<false>(job);
  } else {
    exact::fit_tile_by_layout<true>(job);
  }
}

}  // namespace annflim
