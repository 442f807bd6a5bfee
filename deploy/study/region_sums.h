#pragma once

#include <map>
#include <string>

#include "deploy/core/statistics.h"
#include "deploy/engine/source.h"

namespace annflim {

/// What one channel has in each region. Pixels outside the mask are in none. In a stack, a region has its pixels of all
/// planes.
struct RegionSums {
  struct Region {
    std::string name;
    std::vector<double> decay;  ///< Of its unbinned counts.
    Moments x, y, z;
    std::vector<Moments> maps;  ///< In the order of the outputs.
  };

  std::map<uint32_t, Region> by_label;

  /// `maps` are those of this plane with these frames summed.
  void add_plane(Source& source, size_t plane, IndexRange frames, const Maps& maps);
};

/// Adds each region's values of a map.
void add_by_region(const LabelImage& regions, std::span<const float> map, std::map<uint32_t, Moments>& by_label);

}  // namespace annflim
