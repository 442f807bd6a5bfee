#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

// What the CPU and the GPU share of measuring cells.
namespace annflim::imaging {

constexpr int kCropPixels = 20;
constexpr int kZoom = 10;
/// The crop, interpolated. Its middle dot lies on the cell's centre.
constexpr int kFineSide = kCropPixels * kZoom;
/// The pixels that cubic interpolation needs for it.
constexpr int kPatchSide = kCropPixels + 4;

constexpr int kRays = 360;
constexpr int kRaySamples = 40;

/// From 2 to 9.8 pixels.
constexpr float ray_radius(int sample) { return 2 + 0.2F * static_cast<float>(sample); }

/// (sample, ray): the index of the nearest dot of the interpolated crop.
const std::vector<int32_t>& ray_dots();

/// A frame less the background around a cell.
struct Patch {
  float values[kPatchSide][kPatchSide];
  float x_phase, y_phase;  ///< Where the centre lies past that of the patch's pixel 11, from 0 to 1.
};

/// Catmull and Rom's cubic at one dot along an axis: the first of four pixels, and their weights.
struct Taps {
  int first;
  float weight[4];

  constexpr Taps(int dot, float phase) : first(0), weight() {
    const float place = phase + static_cast<float>(dot % kZoom) / kZoom;
    const float t = place < 1 ? place : place - 1;
    first = dot / kZoom + (place < 1 ? 0 : 1);
    weight[0] = ((2 - t) * t - 1) * t / 2;
    weight[1] = ((3 * t - 5) * t * t + 2) / 2;
    weight[2] = ((4 - 3 * t) * t + 1) * t / 2;
    weight[3] = (t - 1) * t * t / 2;
  }
};

/// For each ray, the sample at which it is darkest.
using Wall = std::array<uint8_t, kRays>;

/// A frame's dark pixels are bits, with a whole number of these for each row.
using BitWord = uint64_t;

constexpr size_t words_in_row(size_t width) { return (width + 63) / 64; }

}  // namespace annflim::imaging
