#include "deploy/core/machine_limits.h"

#include <algorithm>
#include <chrono>
#include <ctime>

#include "deploy/core/count_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/core/machine_limits.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {

/// Runs independent chains, enough to fill every port. Returns how many multiply-adds they were.
double spin_fma(float seed) {
  constexpr size_t kChains = 12;
  constexpr size_t kRounds = 1 << 20;
  Lane sums[kChains];
  for (size_t chain = 0; chain < kChains; ++chain) sums[chain] = seed * static_cast<float>(chain);
  for (size_t round = 0; round < kRounds; ++round) {
    HWY_UNROLL(12)
    for (Lane& sum : sums) sum = mul_add(sum, seed, seed);
  }
  Lane total = 0;
  for (const Lane& sum : sums) total += sum;
  float kept = hn::GetLane(total.raw);
  hwy::PreventElision(kept);
  return kChains * kRounds * kLanes;
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(spin_fma);
HWY_EXPORT(target_name);

double measure_fma_peak() {
  double count = 0;
  const double seconds = best_seconds([&] { count = HWY_DYNAMIC_DISPATCH(spin_fma)(0.5F); }, 0.1);
  return count / seconds;
}

double measure_read_rate(CountsView counts) {
  return static_cast<double>(counts.bytes().size()) / best_seconds([&] { largest_count(counts); }, 0.1);
}

std::string_view simd_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

// Better targets have lower bits.
void limit_simd_to_avx2() { hwy::DisableTargets(HWY_AVX2 - 1); }

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double best_seconds(const std::function<void()>& work, double budget_seconds, double (*now_seconds)()) {
  double best = 1e30;
  for (double spent = 0; spent < budget_seconds;) {
    const double start = now_seconds();
    work();
    const double seconds = std::max(now_seconds() - start, 1e-9);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

}  // namespace annflim
#endif
