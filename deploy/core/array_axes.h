#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace annflim {

/// Time, channel, depth, row, column and the histogram's bins, as tifffile and PhasorPy name them.
constexpr std::string_view kAxisLetters = "TCZYXH";

/// The axes of an array of counts, in the order of its shape.
class ArrayAxes {
 public:
  struct Axis {
    char letter;  ///< '-' for an axis of size 1 that has no name.
    size_t size;
    uint64_t stride;  ///< In numbers.
  };

  /// `letters` names every axis, or only those that are longer than 1. Without any, the axes are the last of T Y X H.
  /// Without `strides`, the last axis is the fastest. Throws, naming the file, if the letters do not fit the shape.
  ArrayAxes(std::string_view letters, std::span<const size_t> shape, std::string_view file_name,
            std::span<const uint64_t> strides = {});

  const std::vector<Axis>& all() const { return axes_; }
  /// An axis that the array lacks has the size 1 and the stride 0.
  Axis operator[](char letter) const;

 private:
  std::vector<Axis> axes_;
};

/// The strides of an array without gaps. They saturate, so that a header that lies is found to be truncated.
std::vector<uint64_t> packed_strides(std::span<const size_t> shape, bool is_first_fastest = false);

}  // namespace annflim
