#include "deploy/spatial/adaptive/guide.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/spatial/adaptive/guide_inputs.cpp"

#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

/// The surroundings of a pixel are a triangle of weights along each axis.
constexpr size_t kRadius = 10;
constexpr size_t kSide = 2 * kRadius + 1;
/// The photons, the delays, and last whether the pixel is not masked.
constexpr size_t kPlanes = DelaySums::kDelays + 2;
using Planes = std::array<Lane, kPlanes>;

template <class ValueAt>
HWY_INLINE Lane triangle(ValueAt value_at) {
  Lane sum = value_at(kRadius) * static_cast<float>(kRadius + 1);
  HWY_UNROLL(10)
  for (size_t tap = 0; tap < kRadius; ++tap)
    sum = mul_add(value_at(tap) + value_at(kSide - 1 - tap), static_cast<float>(tap + 1), sum);
  return sum;
}

/// Keeps a bright image's contrast within the range of a dim one's.
HWY_INLINE Lane compressed(Lane value) { return value / sqrt(mul_add(abs(value), 0.25F, 1)); }

/// Most are deviations from the surroundings in units of their noise, and so alike at any brightness.
HWY_INLINE std::array<Lane, guide::kInputs> inputs_of(const Planes& own, const Planes& around) {
  const Lane photons = own[0];
  const Lane level = around[0] / max(around[kPlanes - 1], 1);
  // About a photon with no delay of its own keeps empty surroundings from any.
  const Lane per_photon = 1 / (around[0] + 100);
  const Lane per_noise = 1 / sqrt(mul_add(level, 0.75F, mul_add(photons, 0.25F, 0.1F)));
  std::array<Lane, guide::kInputs> inputs{1, log(level + 0.1F) * 0.5F - 1.2F,
                                          compressed((photons - level) * per_noise) * 0.5F,
                                          log((photons + 1) / (level + 1))};
  for (size_t k = 0; k < DelaySums::kDelays; ++k)
    inputs[4 + k] = compressed((own[1 + k] - photons * around[1 + k] * per_photon) * per_noise);
  inputs[7] = 3 * mul_add(around[1] * per_photon, 20, own[1]) / (photons + 20);
  for (Lane& input : inputs) input *= own[kPlanes - 1];
  return inputs;
}

}  // namespace

void fill_inputs(const PhotonImage& image, IndexRange part, float* inputs, size_t row_floats) {
  const size_t width = image.width;
  const size_t stride = width + 2 * kRadius + 2 * kLanes;
  // A ring of rows, each split into planes.
  std::vector<float> ring(kSide * kPlanes * stride);
  std::vector<float> columns(kPlanes * stride);
  const auto ring_row = [&](size_t row_plus_radius) { return &ring[row_plus_radius % kSide * kPlanes * stride]; };
  const auto read_row = [&](size_t row_plus_radius) {
    float* planes = ring_row(row_plus_radius);
    std::fill_n(planes, kPlanes * stride, 0.0F);
    if (row_plus_radius < kRadius || row_plus_radius >= image.height + kRadius) return;
    for (size_t x = 0; x < width; ++x) {
      const size_t pixel = (row_plus_radius - kRadius) * image.width + x;
      if (image.is_masked(pixel)) continue;
      float* own = planes + x + kRadius;
      own[0] = image.sums[pixel].photons;
      for (size_t k = 0; k < DelaySums::kDelays; ++k) own[(1 + k) * stride] = image.sums[pixel].delay[k];
      own[(kPlanes - 1) * stride] = 1;
    }
  };

  for (size_t tap = 0; tap + 1 < kSide; ++tap) read_row(part.begin + tap);
  for (size_t y = part.begin; y < part.end; ++y, inputs += row_floats) {
    read_row(y + kSide - 1);
    std::array<const float*, kSide> rows{};
    for (size_t tap = 0; tap < kSide; ++tap) rows[tap] = ring_row(y + tap);
    for (size_t plane = 0; plane < kPlanes; ++plane) {
      for (size_t at = plane * stride; at < plane * stride + width + 2 * kRadius; at += kLanes)
        store(triangle([&](size_t tap) { return load(rows[tap] + at); }), &columns[at]);
    }
    for (size_t x = 0; x < width; x += kLanes) {
      Planes own;
      Planes around;
      for (size_t plane = 0; plane < kPlanes; ++plane) {
        own[plane] = load(rows[kRadius] + plane * stride + x + kRadius);
        around[plane] = triangle([&](size_t tap) { return load(&columns[plane * stride + x + tap]); });
      }
      float lanes[guide::kInputs][kLanes];
      const auto values = inputs_of(own, around);
      for (size_t k = 0; k < guide::kInputs; ++k) store(values[k], lanes[k]);
      for (size_t lane = 0; lane < std::min(kLanes, width - x); ++lane) {
        for (size_t k = 0; k < guide::kInputs; ++k) inputs[(x + lane) * guide::kInputs + k] = lanes[k][lane];
      }
    }
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(fill_inputs);
void fill_guide_inputs(const PhotonImage& image, IndexRange rows, float* inputs, size_t row_floats) {
  HWY_DYNAMIC_DISPATCH(fill_inputs)(image, rows, inputs, row_floats);
}
}  // namespace annflim
#endif
