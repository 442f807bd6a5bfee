#pragma once

#include "deploy/io/data_file.h"
#include "deploy/io/numbers.h"

namespace annflim {

/// A program's own array, of any type and strides.
struct BorrowedArray {
  const void* data;
  NumberType numbers;
  ArrayAxes axes;
  CubeInfo timing;  ///< Its sizes are not read.
  /// An array without channels may have been read from a file that has several. It then stands for each of them.
  size_t channels = 1;
  std::optional<size_t> first_detector;
  bool allow_negative = false;  ///< As an IRF may be.
};

/// It is checked and read as the same array in a file would be, and is not copied.
std::unique_ptr<DataFile> as_data_file(const BorrowedArray& array, const std::string& name);

}  // namespace annflim
