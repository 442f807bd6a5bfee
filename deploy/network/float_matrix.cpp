#include "deploy/network/float_matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/network/float_matrix.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {

/// Element (i, k) of the left factor lies at i `row_step` + k `inner_step`. With `is_symmetric`, blocks that lie wholly
/// above the diagonal are left out.
void multiply_floats(const float* left, size_t row_step, size_t inner_step, const FloatMatrix& right, bool is_symmetric,
                     FloatMatrix& result) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, FloatMatrix::kBlock> floats;
  constexpr size_t kRows = 4;
  constexpr size_t kWidth = hn::MaxLanes(floats);
  constexpr size_t kVectors = FloatMatrix::kBlock / kWidth;
  for (size_t column = 0; column < right.columns; column += FloatMatrix::kBlock) {
    for (size_t row = is_symmetric ? column : 0; row < result.rows; row += kRows) {
      hn::Vec<decltype(floats)> sums[kRows * kVectors];
      for (auto& sum : sums) sum = hn::Zero(floats);
      for (size_t k = 0; k < right.rows; ++k) {
        HWY_UNROLL(16)
        for (size_t at = 0; at < kRows * kVectors; ++at) {
          sums[at] = hn::MulAdd(hn::Set(floats, left[(row + at / kVectors) * row_step + k * inner_step]),
                                hn::LoadU(floats, right[k] + column + at % kVectors * kWidth), sums[at]);
        }
      }
      HWY_UNROLL(16)
      for (size_t at = 0; at < kRows * kVectors; ++at)
        hn::StoreU(sums[at], floats, result[row + at / kVectors] + column + at % kVectors * kWidth);
    }
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(multiply_floats);

FloatMatrix times(const FloatMatrix& a, const FloatMatrix& b) {
  FloatMatrix result(a.rows, b.columns);
  HWY_DYNAMIC_DISPATCH(multiply_floats)(a[0], a.columns, 1, b, false, result);
  return result;
}

void add_transposed_times(const FloatMatrix& a, const FloatMatrix& b, std::vector<double>& sum) {
  const bool is_symmetric = &a == &b;
  FloatMatrix result(a.columns, b.columns);
  HWY_DYNAMIC_DISPATCH(multiply_floats)(a[0], 1, a.columns, b, is_symmetric, result);
  sum.resize(result.values.size());
  for (size_t column = 0; column < result.columns; ++column) {
    for (size_t row = 0; row < result.rows; ++row)
      sum[column * result.rows + row] += is_symmetric && row < column ? result[column][row] : result[row][column];
  }
}

}  // namespace annflim
#endif
