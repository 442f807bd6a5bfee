#pragma once

#include <memory>
#include <span>

#include "deploy/decay/shift_map.h"
#include "deploy/io/cube.h"

namespace annflim {

enum class DelaysOf : uint8_t {
  kGatedIrf,  ///< Any clear variation counts.
  kIrf,       ///< Only one from pixel to pixel counts, as in a SPAD array.
  kSample,    ///< The same, where it is too large to be a difference in lifetime.
};

/// Each pixel's own delay, by matching it with the aligned sum of all. Null where there is none to speak of, which a
/// few rows tell. `pooled` is the sum of the image, whose bins are even and of a known width.
std::shared_ptr<const ShiftMap> measure_pixel_delays(Cube& image, std::span<const double> pooled, DelaysOf source);

}  // namespace annflim
