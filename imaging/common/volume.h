#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace annflim::imaging {

struct Extent {
  size_t depth = 1, height = 1, width = 1;

  constexpr size_t plane() const { return height * width; }
  constexpr size_t voxels() const { return depth * plane(); }
  bool operator==(const Extent&) const = default;
};

/// Values as (z, y, x).
struct Volume {
  Extent extent;
  std::vector<float> values = std::vector<float>(extent.voxels());

  float& at(size_t z, size_t y, size_t x) { return values[(z * extent.height + y) * extent.width + x]; }
  float at(size_t z, size_t y, size_t x) const { return values[(z * extent.height + y) * extent.width + x]; }
  std::span<float> plane(size_t z) { return std::span(values).subspan(z * extent.plane(), extent.plane()); }
  std::span<const float> plane(size_t z) const { return std::span(values).subspan(z * extent.plane(), extent.plane()); }
};

constexpr size_t kMostVoxels = size_t{1} << 29U;

}  // namespace annflim::imaging
