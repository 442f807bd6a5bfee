#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace annflim {

/// A picture whose whole numbers mean something: a mask, or the labels of regions.
struct LabelImage {
  size_t height = 0;
  size_t width = 0;
  std::vector<uint32_t> labels;    ///< 0 outside.
  std::vector<std::string> names;  ///< Of the labels from 1 on, where they have any.
  /// Pixels of drawn regions that overlap, ascending, each with a label that it has beside the one in the picture.
  std::vector<std::pair<size_t, uint32_t>> shared;

  std::string name_of(uint32_t label) const {
    return label - 1 < names.size() ? names[label - 1] : std::to_string(label);
  }
};

}  // namespace annflim
