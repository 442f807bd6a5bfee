#include "train/guide_loss.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "train/guide_loss.cpp"

#include <hwy/foreach_target.h>

#include "deploy/core/simd_lane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

constexpr size_t kTraits = Guidance::kTraits;
constexpr size_t kDelays = DelaySums::kDelays;
constexpr size_t kReach = guide::kReachPx;
constexpr size_t kWindow = 2 * kReach + 1;
constexpr size_t kWindowStride = (kWindow + kLanes - 1) / kLanes * kLanes;

/// A fit of two lifetimes also feels the later delays, and the noise of what the guide does not see.
constexpr std::array<float, kDelays> kDelayCosts{1, 0.6F, 0.3F};
constexpr float kUnseenCost = 0.4F;
constexpr float kAllCosts = kDelayCosts[0] + kDelayCosts[1] + kDelayCosts[2] + kUnseenCost;
constexpr float kSurpriseCost = 0.1F;
/// Of the error, this fraction is that of the very photons which the guide saw, and the rest that of other photons in
/// the same places. On the first alone, a guide learns to pick neighbours whose noise cancels toward a wider mean,
/// which flattens faint contrasts. On the second alone, nothing would keep it from grouping pixels by their noise.
constexpr float kSeenFraction = 1.0F / 3;
constexpr float kVarianceCost = kUnseenCost + (1 - kSeenFraction) * (kAllCosts - kUnseenCost);
/// The photons, their delays, and the delays that so many photons have on average.
constexpr size_t kSums = 1 + 2 * kDelays;

float sum_of(Lane lane) { return hn::ReduceSum(Floats(), lane.raw); }

/// A scene as planes with a margin of zeros. Here the lanes are the neighbours of one pixel.
class Binning {
 public:
  struct Pixel {
    float error, variance;
    float by_log_sharpness, by_log_falloff;
  };

  Binning(const Scene& scene, std::span<const float> outputs)
      : width_(scene.image.width),
        stride_(width_ + kWindowStride),
        plane_((scene.image.height + kWindow) * stride_),
        sums_(kSums * plane_),
        traits_(kTraits * plane_),
        by_traits_(kTraits * plane_) {
    for (size_t pixel = 0; pixel < scene.image.sums.size(); ++pixel) {
      const size_t at = place_of(pixel);
      for (size_t k = 0; k < kTraits; ++k) traits_[k * plane_ + at] = outputs[pixel * guide::kOutputs + k];
      if (scene.image.is_masked(pixel)) continue;
      sums_[at] = scene.image.sums[pixel].photons;
      const DelaySums& expected = scene.expected[pixel];
      for (size_t k = 0; k < kDelays && sums_[at] > 0; ++k) {
        sums_[(1 + k) * plane_ + at] = scene.image.sums[pixel].delay[k];
        sums_[(1 + kDelays + k) * plane_ + at] = sums_[at] * expected.delay[k] / expected.photons;
      }
    }
    for (size_t tap = 0; tap < distances_.size(); ++tap) {
      const size_t row = tap / kWindowStride;
      const float dy = static_cast<float>(row) - kReach;
      const float dx = static_cast<float>(tap % kWindowStride) - kReach;
      distances_[tap] = dx * dx + dy * dy;
      tapers_[tap] = guide::taper(distances_[tap]);
    }
  }

  /// Also adds the gradient of the error by all traits.
  Pixel score(size_t pixel, float sharpness, float falloff, const DelaySums& expected) {
    const size_t own = place_of(pixel);
    std::array<Lane, kSums> sums{0, 0, 0, 0, 0, 0, 0};
    Lane squares = 0;
    walk(own, sharpness, falloff, [&](size_t at, const Tap& tap) {
      for (size_t k = 0; k < sums.size(); ++k) sums[k] = mul_add(tap.weight, load(&sums_[k * plane_ + at]), sums[k]);
      squares = mul_add(tap.weight * tap.weight, load(&sums_[at]), squares);
    });
    // A sum without photons is as uncertain as one photon.
    constexpr float kLeast = 1e-3F;
    const float photons = sum_of(sums[0]) + kLeast;
    const float variance = (sum_of(squares) + kLeast * kLeast) / (photons * photons);
    float error = kVarianceCost * variance;
    std::array<float, kSums> by_sum{-2 * error / photons};
    for (size_t k = 0; k < 2 * kDelays; ++k) {
      const float cost = kDelayCosts[k % kDelays] * (k < kDelays ? kSeenFraction : 1 - kSeenFraction);
      const float mean = sum_of(sums[1 + k]) / photons;
      const float miss = mean - expected.delay[k % kDelays] / expected.photons;
      error += cost * miss * miss;
      by_sum[1 + k] = 2 * cost * miss / photons;
      by_sum[0] -= by_sum[1 + k] * mean;
    }
    const float by_square = 2 * kVarianceCost / (photons * photons);

    std::array<Lane, kTraits> by_own{0, 0, 0, 0, 0};
    Lane by_sharpness = 0;
    Lane by_falloff = 0;
    walk(own, sharpness, falloff, [&](size_t at, const Tap& tap) {
      Lane by_weight = mul_add(tap.weight, by_square, by_sum[0]) * load(&sums_[at]);
      for (size_t k = 1; k < by_sum.size(); ++k)
        by_weight = mul_add(load(&sums_[k * plane_ + at]), by_sum[k], by_weight);
      const Lane by_unlikeness = by_weight * tap.slope;
      by_sharpness = mul_add(by_unlikeness, tap.difference2, by_sharpness);
      by_falloff = mul_add(by_unlikeness, tap.distance2, by_falloff);
      for (size_t k = 0; k < kTraits; ++k) {
        const Lane by_trait = by_unlikeness * (2 * sharpness) * tap.differences[k];
        store(load(&by_traits_[k * plane_ + at]) + by_trait, &by_traits_[k * plane_ + at]);
        by_own[k] -= by_trait;
      }
    });
    for (size_t k = 0; k < kTraits; ++k) by_traits_[k * plane_ + own] += sum_of(by_own[k]);
    return {error, variance, sharpness * sum_of(by_sharpness), falloff * sum_of(by_falloff)};
  }

  float by_trait(size_t pixel, size_t trait) const { return by_traits_[trait * plane_ + place_of(pixel)]; }

 private:
  struct Tap {
    std::array<Lane, kTraits> differences;
    Lane difference2, distance2, weight, slope;
  };

  size_t place_of(size_t pixel) const { return (pixel / width_ + kReach) * stride_ + pixel % width_ + kReach; }

  template <class Visit>
  HWY_INLINE void walk(size_t own, float sharpness, float falloff, Visit visit) const {
    for (size_t row = 0; row < kWindow; ++row) {
      if (falloff * distances_[row * kWindowStride + kReach] >= 1) continue;
      for (size_t column = 0; column < kWindow; column += kLanes) {
        const size_t at = own + row * stride_ + column - kReach * (stride_ + 1);
        Tap tap{.difference2 = 0, .distance2 = load(&distances_[row * kWindowStride + column])};
        for (size_t k = 0; k < kTraits; ++k) {
          tap.differences[k] = load(&traits_[k * plane_ + at]) - traits_[k * plane_ + own];
          tap.difference2 = mul_add(tap.differences[k], tap.differences[k], tap.difference2);
        }
        const Lane likeness = max(1 - mul_add(tap.difference2, sharpness, tap.distance2 * falloff), 0);
        const Lane cube = likeness * likeness * likeness * load(&tapers_[row * kWindowStride + column]);
        tap.weight = cube * likeness;
        tap.slope = -4 * cube;
        visit(at, tap);
      }
    }
  }

  size_t width_, stride_, plane_;
  std::vector<float> sums_, traits_, by_traits_;
  std::array<float, kWindow * kWindowStride> distances_{}, tapers_{};
};

}  // namespace

GuideLoss loss_of_scene(const Scene& scene, std::span<const float> outputs, std::span<float> gradient) {
  std::ranges::fill(gradient, 0.0F);
  Binning binning(scene, outputs);
  const auto pixels = static_cast<float>(scene.scored.size());
  double error = 0;
  GuideLoss loss;
  for (const size_t pixel : scene.scored) {
    const size_t logs = pixel * guide::kOutputs + kTraits;
    const auto value = [&](size_t k) {
      return std::exp(std::min(outputs[logs + k] + guide::kLogOffsets[k], guide::kMostLog));
    };
    const Binning::Pixel own = binning.score(pixel, value(0), value(1), scene.expected[pixel]);
    error += own.error;
    gradient[logs] = own.by_log_sharpness;
    gradient[logs + 1] = own.by_log_falloff;
    const float variance = own.variance + value(2);
    const float ratio = own.error / kAllCosts / variance;
    loss.surprise += (ratio + std::log(variance)) / pixels;
    gradient[logs + 2] = kSurpriseCost * (1 - std::min(ratio, 30.0F)) * value(2) / variance / pixels;
  }
  const auto per_error = static_cast<float>(1 / error);
  for (size_t pixel = 0; pixel < scene.image.sums.size(); ++pixel) {
    const auto own = gradient.subspan(pixel * guide::kOutputs);
    for (size_t k = 0; k < kTraits; ++k) own[k] = binning.by_trait(pixel, k);
    for (size_t k = 0; k < kTraits + 2; ++k) own[k] *= per_error;
  }
  loss.log_error = std::log(error / pixels);
  return loss;
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {
HWY_EXPORT(loss_of_scene);
GuideLoss guide_loss(const Scene& scene, std::span<const float> outputs, std::span<float> gradient) {
  return HWY_DYNAMIC_DISPATCH(loss_of_scene)(scene, outputs, gradient);
}
}  // namespace annflim
#endif
