#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "deploy/core/interval.h"

// The shape of adaptive binning, which every back end and the trainer share. docs/adaptive-binning.md explains it.
namespace annflim {

/// All that the guide knows of a histogram.
struct DelaySums {
  static constexpr size_t kDelays = 3;

  float photons = 0;
  /// Sums over the photons of functions of their delay, each with mean 0 and variance 1 in the pooled decay.
  std::array<float, kDelays> delay{};
};

/// What the guide says of a pixel.
struct Guidance {
  static constexpr size_t kTraits = 5;

  std::array<float, kTraits> traits;  ///< Pixels of one decay have the same.
  float sharpness;                    ///< How much a difference in those counts.
  float falloff_per_px2;              ///< And how much the distance does.
  float blur;                         ///< The squared bias to expect, over the variance of one photon.
};

/// What a pixel's weighted sum is worth.
struct BinnedPixel {
  float photons = 0;    ///< The effective count, (sum w n)^2 / sum w^2 n.
  float radius_px = 0;  ///< Of a disc whose photons lie as far out, by their RMS.
};

/// Some rows of an image, in which each pixel becomes the weighted sum of its neighbours, scaled to its effective
/// count.
struct NeighbourJob {
  static constexpr size_t kColumns = 16;

  size_t height, width;
  // Of the whole image.
  const Guidance* guidance;
  const DelaySums* sums;
  const float* variances;  ///< Of the photons; null where those were simply counted.
  const uint32_t* zones;   ///< Null for one zone.

  IndexRange rows;
  size_t columns;       ///< A multiple of kColumns.
  const float* values;  ///< (pixel, column), from row `first_value_row` on, for all rows within reach.
  size_t first_value_row;
  bool skips_empty;      ///< A pixel without photons has no values either.
  float* binned_values;  ///< (pixel of `rows`, column)
  BinnedPixel* binned;

  /// The same job for some of its rows.
  NeighbourJob of_rows(IndexRange part) const {
    NeighbourJob job = *this;
    job.rows = part;
    job.binned_values += (part.begin - rows.begin) * width * columns;
    job.binned += (part.begin - rows.begin) * width;
    return job;
  }
};

namespace guide {

constexpr size_t kInputs = 8;
constexpr size_t kOutputs = sizeof(Guidance) / sizeof(float);
/// The last outputs are logarithms, less these.
constexpr std::array<float, kOutputs - Guidance::kTraits> kLogOffsets{0, -4, -7};
constexpr float kMostLog = 16;
constexpr float kLeak = 0.1F;

/// A neighbour's weight is taper(d^2) max(0, 1 - sharpness |traits - its traits|^2 - falloff d^2)^4.
constexpr int kReachPx = 12;
/// Weights whose squares add up to less have found no photon.
constexpr float kLeastVariance = 1e-12F;
constexpr float taper(float distance_px2) {
  const float fraction = distance_px2 / ((kReachPx + 1) * (kReachPx + 1));
  return fraction < 1 ? 1 - fraction * fraction : 0;
}

/// A 3 x 3 convolution of a U-Net, with zeros around the image. All but the last are followed by a leaky ReLU.
struct Layer {
  size_t inputs, outputs;
  /// The image is halved this often. Going down, squares of 2 x 2 are averaged. Going up, each pixel is repeated, and
  /// the last activations of that level are added.
  size_t level;
};
constexpr size_t kLevels = 3;
constexpr std::array<Layer, 11> kLayers{{{kInputs, 16, 0},
                                         {16, 16, 0},
                                         {16, 32, 1},
                                         {32, 32, 1},
                                         {32, 48, 2},
                                         {48, 48, 2},
                                         {48, 32, 2},
                                         {32, 32, 1},
                                         {32, 16, 1},
                                         {16, 16, 0},
                                         {16, kOutputs, 0}}};
/// An image is padded to a multiple of this with masked pixels.
constexpr size_t kCellPx = size_t{1} << (kLevels - 1);
/// No input from further away changes an output.
constexpr size_t kSightPx = 32;

}  // namespace guide
}  // namespace annflim
