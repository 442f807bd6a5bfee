// The lane type of the CPU back end: one Highway vector of pixels. See deploy/maths/README.md.
// Highway includes this once for each target, hence the guard that toggles.
#if defined(ANNFLIM_SIMD_LANE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ANNFLIM_SIMD_LANE_INL_H
#undef ANNFLIM_SIMD_LANE_INL_H
#else
#define ANNFLIM_SIMD_LANE_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "deploy/core/counts.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Real = float;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr size_t kLanes = hn::MaxLanes(Floats());

struct Lane {
  Lane() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): constants mix with lanes as they do with scalars.
  HWY_INLINE Lane(Real value) : raw(hn::Set(Floats(), value)) {}
  HWY_INLINE explicit Lane(Vector vector) : raw(vector) {}
  Vector raw;
};

struct Mask {
  Mask() = default;
  HWY_INLINE explicit Mask(bool value) : raw(hn::FirstN(Floats(), value ? kLanes : 0)) {}
  HWY_INLINE explicit Mask(hn::Mask<Floats> mask) : raw(mask) {}
  hn::Mask<Floats> raw;
};

HWY_INLINE Lane operator+(Lane a, Lane b) { return Lane(hn::Add(a.raw, b.raw)); }
HWY_INLINE Lane operator-(Lane a, Lane b) { return Lane(hn::Sub(a.raw, b.raw)); }
HWY_INLINE Lane operator*(Lane a, Lane b) { return Lane(hn::Mul(a.raw, b.raw)); }
HWY_INLINE Lane operator/(Lane a, Lane b) { return Lane(hn::Div(a.raw, b.raw)); }
HWY_INLINE Lane operator-(Lane a) { return Lane(hn::Neg(a.raw)); }
HWY_INLINE Lane& operator+=(Lane& a, Lane b) { return a = a + b; }
HWY_INLINE Lane& operator-=(Lane& a, Lane b) { return a = a - b; }
HWY_INLINE Lane& operator*=(Lane& a, Lane b) { return a = a * b; }
HWY_INLINE Mask operator<(Lane a, Lane b) { return Mask(hn::Lt(a.raw, b.raw)); }
HWY_INLINE Mask operator<=(Lane a, Lane b) { return Mask(hn::Le(a.raw, b.raw)); }
HWY_INLINE Mask operator>(Lane a, Lane b) { return b < a; }
HWY_INLINE Mask operator>=(Lane a, Lane b) { return b <= a; }
HWY_INLINE Mask operator&&(Mask a, Mask b) { return Mask(hn::And(a.raw, b.raw)); }
HWY_INLINE Mask operator||(Mask a, Mask b) { return Mask(hn::Or(a.raw, b.raw)); }
HWY_INLINE Mask operator!(Mask a) { return Mask(hn::Not(a.raw)); }

HWY_INLINE Lane mul_add(Lane a, Lane b, Lane c) { return Lane(hn::MulAdd(a.raw, b.raw, c.raw)); }
HWY_INLINE Lane choose(Mask mask, Lane yes, Lane no) { return Lane(hn::IfThenElse(mask.raw, yes.raw, no.raw)); }
HWY_INLINE Lane min(Lane a, Lane b) { return Lane(hn::Min(a.raw, b.raw)); }
HWY_INLINE Lane max(Lane a, Lane b) { return Lane(hn::Max(a.raw, b.raw)); }
HWY_INLINE Lane abs(Lane a) { return Lane(hn::Abs(a.raw)); }
HWY_INLINE Lane sqrt(Lane a) { return Lane(hn::Sqrt(a.raw)); }
HWY_INLINE Lane exp(Lane a) { return Lane(hn::Exp(Floats(), a.raw)); }
/// Of a positive, normal number. A fit takes one in every bin, and need not pay as Highway's does for a division and
/// for other cases. With a = 2^e (1 + x), the polynomial is the best for log(1 + x), to 4e-8 of its value.
HWY_INLINE Lane log(Lane a) {
  const hn::RebindToSigned<Floats> whole;
  constexpr int32_t kBitsOfRootOfHalf = 0x3F3504F3;
  const auto e = hn::ShiftRight<23>(hn::Sub(hn::BitCast(whole, a.raw), hn::Set(whole, kBitsOfRootOfHalf)));
  const Lane x = Lane(hn::BitCast(Floats(), hn::Sub(hn::BitCast(whole, a.raw), hn::ShiftLeft<23>(e)))) - 1;
  const Lane square = x * x;
  const Lane even =
      mul_add(mul_add(mul_add(-0.144263476F, square, -0.165518618F), square, -0.250025801F), square, -0.499999832F);
  const Lane odd =
      mul_add(mul_add(mul_add(0.0898024551F, square, 0.148832103F), square, 0.199635325F), square, 0.333339316F);
  return mul_add(Lane(hn::ConvertTo(Floats(), e)), 0.693147181F, mul_add(mul_add(odd, x, even), square, x));
}
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Floats(), mask.raw); }

/// `index` holds whole numbers.
HWY_INLINE Lane nearest_whole(Lane value) { return Lane(hn::Round(value.raw)); }
HWY_INLINE Lane look_up(const Real* table, Lane index) {
  return Lane(hn::GatherIndex(Floats(), table, hn::ConvertTo(hn::RebindToSigned<Floats>(), index.raw)));
}
HWY_INLINE Lane load(const Real* values) { return Lane(hn::LoadU(Floats(), values)); }
HWY_INLINE void store(Lane lane, Real* values) { hn::StoreU(lane.raw, Floats(), values); }

/// The first `count` values, and zeros after them.
HWY_INLINE Lane load_first(const float* values, size_t count) {
  return count >= kLanes ? load(values) : Lane(hn::LoadN(Floats(), values, count));
}
HWY_INLINE Lane load_first(const uint16_t* values, size_t count) {
  const hn::Rebind<uint16_t, Floats> narrow;
  const auto loaded = count >= kLanes ? hn::LoadU(narrow, values) : hn::LoadN(narrow, values, count);
  return Lane(hn::ConvertTo(Floats(), hn::PromoteTo(hn::RebindToSigned<Floats>(), loaded)));
}
HWY_INLINE void store_first(Lane lane, float* values, size_t count) {
  count >= kLanes ? store(lane, values) : hn::StoreN(lane.raw, Floats(), values, count);
}
/// Stores whole numbers from 0 to 65535.
HWY_INLINE void store_first(Lane lane, uint16_t* values, size_t count) {
  const hn::Rebind<uint16_t, Floats> narrow;
  hn::StoreN(hn::DemoteTo(narrow, hn::ConvertTo(hn::RebindToSigned<Floats>(), lane.raw)), narrow, values, count);
}

/// Transposes a square: each round of interleaving rotates the bits of an element's position by one.
HWY_INLINE void transpose(Vector (&rows)[kLanes]) {
#if HWY_TARGET == HWY_AVX2
  // AVX2 interleaves whole vectors in two steps, and their halves in one. So the halves first go where they belong.
  Vector mixed[kLanes];
  HWY_UNROLL(4)
  for (size_t row = 0; row < 4; ++row) {
    mixed[row] = hn::ConcatLowerLower(Floats(), rows[row + 4], rows[row]);
    mixed[row + 4] = hn::ConcatUpperUpper(Floats(), rows[row + 4], rows[row]);
  }
  const auto interleave_halves = [](const Vector* from, Vector* to) HWY_ATTR {
    HWY_UNROLL(4)
    for (const size_t row : {0, 1, 4, 5}) {
      to[row + row % 2] = hn::InterleaveLower(Floats(), from[row], from[row + 2]);
      to[row + row % 2 + 1] = hn::InterleaveUpper(Floats(), from[row], from[row + 2]);
    }
  };
  Vector twice[kLanes];
  interleave_halves(mixed, twice);
  interleave_halves(twice, rows);
#else
  HWY_UNROLL(4)
  for (size_t round = 1; round < kLanes; round *= 2) {
    Vector mixed[kLanes];
    HWY_UNROLL(8)
    for (size_t row = 0; row < kLanes / 2; ++row) {
      mixed[2 * row] = hn::InterleaveWholeLower(Floats(), rows[row], rows[row + kLanes / 2]);
      mixed[2 * row + 1] = hn::InterleaveWholeUpper(Floats(), rows[row], rows[row + kLanes / 2]);
    }
    HWY_UNROLL(16)
    for (size_t row = 0; row < kLanes; ++row) rows[row] = mixed[row];
  }
#endif
}

template <class Sample>
void gather_lanes(const Sample* histograms, size_t pixels, size_t bins, size_t count, Real* lanes, size_t stride) {
  const Sample* own[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) own[lane] = histograms + std::min(lane, pixels - 1) * bins;
  const auto gather_square = [&](size_t first, size_t width) HWY_ATTR __attribute__((always_inline)) {
    Vector rows[kLanes];
    HWY_UNROLL(16)
    for (size_t lane = 0; lane < kLanes; ++lane) rows[lane] = load_first(own[lane] + first, width).raw;
    transpose(rows);
    HWY_UNROLL(16)
    for (size_t bin = 0; bin < kLanes; ++bin) {
      if (bin < width) store(Lane(rows[bin]), lanes + (first + bin) * stride);
    }
  };
  size_t first = 0;
  for (; first + kLanes <= count; first += kLanes) gather_square(first, kLanes);
  if (first < count) gather_square(first, count - first);
}

/// Lays `count` bins, from `first_bin` on, of the first pixels side by side: `lanes[bin * stride + pixel]`.
/// Lanes past the last pixel repeat it.
HWY_MAYBE_UNUSED inline void gather_lanes(CountsView counts, size_t first_bin, size_t count, Real* lanes,
                                          size_t stride = kLanes) {
  if (counts.type == SampleType::kUint16) {
    gather_lanes(static_cast<const uint16_t*>(counts.data) + first_bin, counts.pixels, counts.bins, count, lanes,
                 stride);
  } else {
    gather_lanes(static_cast<const float*>(counts.data) + first_bin, counts.pixels, counts.bins, count, lanes, stride);
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
