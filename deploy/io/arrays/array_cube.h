#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "deploy/io/cube.h"
#include "deploy/io/inflate.h"
#include "deploy/io/input_file.h"
#include "deploy/io/numbers.h"

namespace annflim {

/// Where an array of counts lies, in a file or in bytes that were inflated from one. Strides are in numbers.
struct ArrayLayout {
  NumberType numbers;
  uint64_t offset_bytes = 0;
  uint64_t frame_stride = 0;
  uint64_t row_stride = 0;
  uint64_t pixel_stride = 0;
  uint64_t bin_stride = 1;
  uint64_t plane_stride = 0;

  /// Of one of the array's channels.
  static ArrayLayout of(NumberType numbers, uint64_t offset_bytes, const ArrayAxes& axes, size_t channel);

  /// Frames of rows of pixels of bins, with no gaps.
  static ArrayLayout packed(NumberType numbers, uint64_t offset_bytes, const CubeInfo& info) {
    return {numbers, offset_bytes, info.pixels() * info.bins, info.width * info.bins, info.bins, 1};
  }
};

struct ArraySource {
  InputFile* file;  ///< May be null where the array does not lie in it.
  ReadOptions options;
  std::string name = file->name();
  std::shared_ptr<Inflated> inflated;  ///< Null where the array lies in the file itself.
};

/// Throws "truncated" unless the source holds all frames and planes of the array.
void require_array(const ArraySource& source, const ArrayLayout& layout, const CubeInfo& info);

/// A plane of an array, with some frames summed. It is read as needed where each row's numbers lie together, and else
/// held.
std::unique_ptr<Cube> open_array(const ArraySource& source, ArrayLayout layout, CubeInfo info, const Slice& slice);

}  // namespace annflim
