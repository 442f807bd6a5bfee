#pragma once

#include "deploy/io/arrays/array_cube.h"
#include "deploy/io/data_file.h"

namespace annflim {

/// A program's own array, of any type and strides, where a file is expected. It is checked and read as the same array
/// in a file would be, and is not copied. It stands for each of `channels` channels.
std::unique_ptr<DataFile> borrow_array(const void* data, const ArrayLayout& layout, CubeInfo info,
                                       const std::string& name, size_t channels = 1);

}  // namespace annflim
