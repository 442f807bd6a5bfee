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
    size_t images = 1;          ///< Of a track, whose pixels count once in each.
    size_t first_image = 0;
  };

  std::map<uint32_t, Region> by_label;
  std::map<uint32_t, Region> nuclei;  ///< The part of each that is its nucleus.
  size_t frames = 0;                  ///< That each pixel sums.
  bool has_nuclei = false;

  /// `maps` are those of this plane with these frames summed. With `takes_all`, an image without regions has one of all
  /// its fitted pixels.
  void add_plane(Source& source, size_t plane, IndexRange summed, const Maps& maps, bool takes_all = false);
  /// Those of one more image of a series.
  void add_image(const RegionSums& other, size_t image);
};

/// Adds each region's values of a map.
void add_by_region(const LabelImage& regions, std::span<const float> map, std::map<uint32_t, Moments>& by_label);

}  // namespace annflim
