#pragma once

#include <array>
#include <cstdint>

#include "imaging/common/volume.h"

// What the CPU and the GPU share of a back-projection.
namespace annflim::imaging {

enum class Driven : uint8_t {
  kByPixel,   ///< Each pixel gathers from all sensors.
  kBySensor,  ///< Each sensor's signal is spread over all pixels.
};

/// Lengths are in samples: the way that sound goes from one to the next.
struct BackProjection {
  /// Zeros after each signal, so that a vector can be loaded at any sample.
  static constexpr size_t kPadding = 40;

  Extent image;
  float pixel_step;
  std::vector<std::array<float, 3>> sensors;  ///< x, y and z from the first pixel's centre.
  size_t samples;
  std::vector<float> values, slopes;  ///< (sensor, stride); a slope leads to the next sample.

  size_t stride() const { return samples + kPadding; }
};

}  // namespace annflim::imaging
