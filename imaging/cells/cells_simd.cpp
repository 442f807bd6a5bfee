#include "imaging/cells/cells_simd.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imaging/cells/cells_simd.cpp"
#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {

using imaging::kFineSide;
using imaging::kPatchSide;
using imaging::kRays;
using imaging::kZoom;

void mark_dark_simd(const float* frame, const float* limits, imaging::Extent extent, imaging::BitWord* bits) {
  for (size_t y = 0; y < extent.height; ++y, frame += extent.width, limits += extent.width) {
    for (size_t first = 0; first < extent.width; first += 64) {
      imaging::BitWord word = 0;
      for (size_t x = first; x < std::min(first + 64, extent.width); x += kLanes) {
        const Mask is_dark = load_first(frame + x, extent.width - x) < load_first(limits + x, extent.width - x);
        word |= hn::BitsFromMask(Floats(), is_dark.raw) << (x - first);
      }
      *bits++ = word;
    }
  }
}

/// Interpolates along the rows and then down the columns.
void interpolate(const imaging::Patch& patch, float* wide, float* fine) {
  // The ten dots within a pixel share five pixels, and have the same weights in every pixel.
  HWY_ALIGN_MAX float weights[5][16]{};
  for (int dot = 0; dot < kZoom; ++dot) {
    const imaging::Taps taps(dot, patch.x_phase);
    for (int tap = 0; tap < 4; ++tap) weights[taps.first + tap][dot] = taps.weight[tap];
  }
  for (int y = 0; y < kPatchSide; ++y) {
    for (int x = 0; x < imaging::kCropPixels; ++x) {
      for (size_t dot = 0; dot < kZoom; dot += kLanes) {
        Lane sum = 0;
        for (int tap = 0; tap < 5; ++tap) sum = mul_add(load(weights[tap] + dot), patch.values[y][x + tap], sum);
        store(sum, wide + y * kFineSide + x * kZoom + dot);
      }
    }
  }
  // A vector that passes a row's end is overwritten by the next row.
  for (int y = 0; y < kFineSide; ++y) {
    const imaging::Taps taps(y, patch.y_phase);
    const float* rows = wide + taps.first * kFineSide;
    for (size_t x = 0; x < kFineSide; x += kLanes) {
      Lane sum = 0;
      for (int tap = 0; tap < 4; ++tap) sum = mul_add(load(rows + tap * kFineSide + x), taps.weight[tap], sum);
      store(sum, fine + y * kFineSide + x);
    }
  }
}

void find_wall_simd(const imaging::Patch& patch, Buffer& memory, imaging::Wall& wall) {
  constexpr size_t kWide = kPatchSide * kFineSide + 16;
  auto* wide = memory.reserve<float>(kWide + kFineSide * kFineSide + 16);
  float* fine = wide + kWide;
  interpolate(patch, wide, fine);

  const int32_t* dots = imaging::ray_dots().data();
  for (size_t ray = 0; ray < kRays; ray += kLanes) {
    Lane darkest = std::numeric_limits<float>::infinity();
    Lane at = 0;
    for (int sample = 0; sample < imaging::kRaySamples; ++sample) {
      const Lane value(
          hn::GatherIndex(Floats(), fine, hn::LoadU(hn::RebindToSigned<Floats>(), dots + sample * kRays + ray)));
      at = choose(value < darkest, static_cast<float>(sample), at);
      darkest = min(value, darkest);
    }
    std::array<uint16_t, kLanes> samples{};
    store_first(at, samples.data(), kLanes);
    std::copy_n(samples.begin(), std::min(kRays - ray, kLanes), &wall[ray]);
  }
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

HWY_EXPORT(mark_dark_simd);
HWY_EXPORT(find_wall_simd);

const std::vector<int32_t>& imaging::ray_dots() {
  static const std::vector<int32_t> dots = [] {
    // With room for a vector that starts at the last ray.
    std::vector<int32_t> table(kRaySamples * kRays + 16);
    for (int index = 0; index < kRaySamples * kRays; ++index) {
      const double radius = kZoom * ray_radius(index / kRays);
      const double angle = 2 * std::numbers::pi * (index % kRays) / kRays;
      table[index] = static_cast<int32_t>((kFineSide / 2 + std::lround(radius * std::sin(angle))) * kFineSide +
                                          kFineSide / 2 + std::lround(radius * std::cos(angle)));
    }
    return table;
  }();
  return dots;
}

void imaging::mark_dark(const float* frame, const float* limits, Extent extent, BitWord* bits) {
  HWY_DYNAMIC_DISPATCH(mark_dark_simd)(frame, limits, extent, bits);
}

imaging::Wall imaging::find_wall(const Patch& patch, Buffer& memory) {
  Wall wall{};
  HWY_DYNAMIC_DISPATCH(find_wall_simd)(patch, memory, wall);
  return wall;
}

}  // namespace annflim
#endif
