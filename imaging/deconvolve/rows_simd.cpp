#include "imaging/deconvolve/rows_simd.h"

#include "deploy/maths/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imaging/deconvolve/rows_simd.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
#include "imaging/deconvolve/voxel_maths-inl.h"

void leap_row_simd(const float* estimate, float* last, float leap, size_t width, float* padded) {
  for (size_t x = 0; x < width; x += kLanes) {
    const Lane start = leapt(load_first(estimate + x, width - x), load_first(last + x, width - x), leap);
    store_first(start, last + x, width - x);
    store_first(start, padded + x, width - x);
  }
}

void ratio_row_simd(const float* recorded, const imaging::Deconvolution& problem, size_t width, float* padded,
                    imaging::StepSums& sums) {
  Lane total = 0;
  for (size_t x = 0; x < width; x += kLanes) {
    Lane divergence = 0;
    store_first(ratio_of(load_first(recorded + x, width - x), load_first(padded + x, width - x), problem.background,
                         problem.floor, divergence),
                padded + x, width - x);
    total += choose(Mask(hn::FirstN(Floats(), std::min(width - x, kLanes))), divergence, 0);
  }
  sums.divergence += hn::ReduceSum(Floats(), total.raw);
}

void correct_row_simd(const float* factors, size_t width, float* start, float* change, imaging::StepSums& sums) {
  Lane times_last = 0;
  Lane squared = 0;
  for (size_t x = 0; x < width; x += kLanes) {
    Lane g = load_first(change + x, width - x);
    store_first(corrected(load_first(start + x, width - x), load_first(factors + x, width - x), g, times_last, squared),
                start + x, width - x);
    store_first(g, change + x, width - x);
  }
  sums.g_times_last += hn::ReduceSum(Floats(), times_last.raw);
  sums.g_squared += hn::ReduceSum(Floats(), squared.raw);
}

void multiply_spectra_simd(const float* factors, bool conjugated, size_t floats, float* values) {
  for (size_t index = 0; index < floats; index += kLanes) {
    const Vector factor = load_first(factors + index, floats - index).raw;
    const Vector value = load_first(values + index, floats - index).raw;
    store_first(Lane(conjugated ? hn::MulComplexConj(value, factor) : hn::MulComplex(value, factor)), values + index,
                floats - index);
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(leap_row_simd);
HWY_EXPORT(ratio_row_simd);
HWY_EXPORT(correct_row_simd);
HWY_EXPORT(multiply_spectra_simd);

void imaging::leap_row(const float* estimate, float* last, float leap, size_t width, float* padded) {
  HWY_DYNAMIC_DISPATCH(leap_row_simd)(estimate, last, leap, width, padded);
}

void imaging::ratio_row(const float* recorded, const Deconvolution& problem, size_t width, float* padded,
                        StepSums& sums) {
  HWY_DYNAMIC_DISPATCH(ratio_row_simd)(recorded, problem, width, padded, sums);
}

void imaging::correct_row(const float* factors, size_t width, float* start, float* change, StepSums& sums) {
  HWY_DYNAMIC_DISPATCH(correct_row_simd)(factors, width, start, change, sums);
}

void imaging::multiply_spectra(const std::complex<float>* factors, bool conjugated, size_t count,
                               std::complex<float>* values) {
  HWY_DYNAMIC_DISPATCH(multiply_spectra_simd)(reinterpret_cast<const float*>(factors), conjugated, 2 * count,
                                              reinterpret_cast<float*>(values));
}

}  // namespace annflim
#endif
