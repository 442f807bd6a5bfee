#include "deploy/spatial/adaptive/convolution.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "deploy/spatial/adaptive/convolution.cpp"

#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace annflim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr size_t kPoints = Convolution::kPoints;
constexpr size_t kTilePx = Convolution::kTilePx;
/// Every layer's channels are a multiple of its lanes.
constexpr hn::CappedTag<float, 8> kNarrow;

/// The lanes are outputs. `inputs` are one point's (tile, input) of three rows.
template <size_t Inputs, size_t Outputs>
HWY_NOINLINE void multiply(const std::array<const float*, 3>& inputs, const float* HWY_RESTRICT weights, size_t tiles,
                           float* HWY_RESTRICT products, size_t stride) {
  const hn::CappedTag<float, Outputs> tag;
  constexpr size_t kLanes = hn::MaxLanes(tag);
  constexpr size_t kVectors = Outputs / kLanes;
  constexpr size_t kTiles = Convolution::kBlockTiles / kVectors;
  for (size_t first = 0; first < tiles; first += kTiles) {
    hn::Vec<decltype(tag)> sums[kTiles][kVectors];
    HWY_UNROLL(12)
    for (auto& of_tile : sums) {
      for (auto& sum : of_tile) sum = hn::Zero(tag);
    }
    const float* weight = weights;
    HWY_UNROLL(1)
    for (const float* row : inputs) {
      HWY_UNROLL(2)
      for (const float *input = row + first * Inputs, *end = input + Inputs; input != end; ++input, weight += Outputs) {
        HWY_UNROLL(12)
        for (size_t tile = 0; tile < kTiles; ++tile) {
          const auto value = hn::Set(tag, input[tile * Inputs]);
          for (size_t k = 0; k < kVectors; ++k)
            sums[tile][k] = hn::MulAdd(value, hn::LoadU(tag, weight + k * kLanes), sums[tile][k]);
        }
      }
    }
    HWY_UNROLL(12)
    for (size_t tile = 0; tile < kTiles; ++tile) {
      for (size_t k = 0; k < kVectors; ++k)
        hn::StoreU(sums[tile][k], tag, products + (first + tile) * stride + k * kLanes);
    }
  }
}

auto multiplier_of(const Convolution::Packed& layer) {
  if (layer.block_outputs == 8) return multiply<16, 8>;
  switch (layer.shape.inputs) {
    case 8:
      return multiply<8, 16>;
    case 16:
      return multiply<16, 16>;
    case 32:
      return multiply<32, 16>;
    default:
      return multiply<48, 16>;
  }
}

HWY_INLINE auto times(float factor, hn::Vec<decltype(kNarrow)> value, hn::Vec<decltype(kNarrow)> plus) {
  return hn::MulAdd(hn::Set(kNarrow, factor), value, plus);
}

}  // namespace

void transform_row(size_t channels, const float* HWY_RESTRICT row, size_t width, float* HWY_RESTRICT transformed) {
  const size_t plane = Convolution::tiles(width) * channels;
  for (size_t first = 0; first < plane; first += channels, row += kTilePx * channels) {
    for (size_t channel = 0; channel < channels; channel += hn::Lanes(kNarrow)) {
      hn::Vec<decltype(kNarrow)> d[kPoints];
      for (size_t k = 0; k < kPoints; ++k) d[k] = hn::LoadU(kNarrow, row + k * channels + channel);
      const auto even = times(-4, d[2], d[4]);
      const auto odd = times(-4, d[1], d[3]);
      const auto near_even = hn::Sub(d[4], d[2]);
      const auto near_odd = hn::Sub(d[3], d[1]);
      const hn::Vec<decltype(kNarrow)> points[kPoints]{times(4, d[0], times(-5, d[2], d[4])),
                                                       hn::Add(even, odd),
                                                       hn::Sub(even, odd),
                                                       times(2, near_odd, near_even),
                                                       times(-2, near_odd, near_even),
                                                       times(4, d[1], times(-5, d[3], d[5]))};
      for (size_t k = 0; k < kPoints; ++k) hn::StoreU(points[k], kNarrow, transformed + k * plane + first + channel);
    }
  }
}

void convolve_row(const Convolution::Packed& layer, const std::array<const float*, 3>& transformed, size_t width,
                  float* HWY_RESTRICT products, float* HWY_RESTRICT row) {
  const auto [inputs, outputs, level] = layer.shape;
  const size_t room = Convolution::tiles(width);
  const size_t tiles = (width + kTilePx - 1) / kTilePx;
  const auto multiplier = multiplier_of(layer);
  const float* weights = layer.weight.data();
  for (size_t point = 0; point < kPoints; ++point) {
    const size_t offset = point * room * inputs;
    for (size_t first = 0; first < outputs; first += layer.block_outputs, weights += 3 * inputs * layer.block_outputs) {
      multiplier({transformed[0] + offset, transformed[1] + offset, transformed[2] + offset}, weights, tiles,
                 products + point * room * outputs + first, outputs);
    }
  }

  const float* bias = layer.bias.data();
  const auto leak = hn::Set(kNarrow, layer.leak);
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t channel = 0; channel < outputs; channel += hn::Lanes(kNarrow)) {
      hn::Vec<decltype(kNarrow)> m[kPoints];
      for (size_t k = 0; k < kPoints; ++k) m[k] = hn::LoadU(kNarrow, products + (k * room + tile) * outputs + channel);
      m[1] = hn::Add(m[1], hn::LoadU(kNarrow, bias + channel));
      const auto near_even = hn::Add(m[1], m[2]);
      const auto near_odd = hn::Sub(m[1], m[2]);
      const auto even = hn::Add(m[3], m[4]);
      const auto odd = hn::Sub(m[3], m[4]);
      const hn::Vec<decltype(kNarrow)> values[kTilePx]{hn::Add(hn::Add(m[0], near_even), even), times(2, odd, near_odd),
                                                       times(4, even, near_even),
                                                       hn::Add(times(8, odd, near_odd), m[5])};
      for (size_t k = 0; k < kTilePx; ++k)
        hn::StoreU(hn::Max(values[k], hn::Mul(leak, values[k])), kNarrow,
                   row + (1 + tile * kTilePx + k) * outputs + channel);
    }
  }
  std::fill(row + (1 + width) * outputs, row + (1 + tiles * kTilePx) * outputs, 0.0F);
}

}  // namespace annflim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace annflim {

static_assert(std::ranges::all_of(guide::kLayers,
                                  [](const guide::Layer& layer) {
                                    return layer.outputs == 8 ? layer.inputs == 16
                                                              : layer.outputs % 16 == 0 && layer.inputs <= 48 &&
                                                                    (layer.inputs == 8 || layer.inputs % 16 == 0);
                                  }),
              "multiplier_of has no kernel for a layer");

Convolution::Convolution(const guide::Layer& shape, const GuideWeights::Layer& weights, bool is_linear)
    : packed_{shape, std::min<size_t>(shape.outputs, 16), {}, weights.bias, is_linear ? 1 : guide::kLeak} {
  constexpr std::array<std::array<float, 3>, kPoints> kAtPoints{{{1.0F / 4, 0, 0},
                                                                 {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                                                 {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                                                 {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                                                 {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                                                 {0, 0, 1}}};
  packed_.weight.reserve(2 * weights.weight.size());
  for (const auto& factors : kAtPoints) {
    for (size_t first = 0; first < shape.outputs; first += packed_.block_outputs) {
      for (size_t index = 0; index < 3 * shape.inputs; ++index) {
        for (size_t output = first; output < first + packed_.block_outputs; ++output) {
          const float* taps =
              &weights.weight[(3 * output + index / shape.inputs) * 3 * shape.inputs + index % shape.inputs];
          packed_.weight.push_back(factors[0] * taps[0] + factors[1] * taps[shape.inputs] +
                                   factors[2] * taps[2 * shape.inputs]);
        }
      }
    }
  }
}

HWY_EXPORT(transform_row);
void Convolution::transform(const float* row, size_t width, float* transformed) const {
  HWY_DYNAMIC_DISPATCH(transform_row)(packed_.shape.inputs, row, width, transformed);
}

HWY_EXPORT(convolve_row);
void Convolution::apply(const std::array<const float*, 3>& transformed, size_t width, float* products,
                        float* row) const {
  HWY_DYNAMIC_DISPATCH(convolve_row)(packed_, transformed, width, products, row);
}

}  // namespace annflim
#endif
