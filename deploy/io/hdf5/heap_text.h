#pragma once

#include <H5Ipublic.h>

#include <string>

#include "deploy/io/input_file.h"

namespace annflim {

/// The text of an attribute of variable length. It lies in a heap that has no checksum, and the library can loop for
/// ever on a damaged one; so the library only tells the place, and the heap is read here. The caller holds its lock.
std::string read_heap_text(hid_t attribute, hid_t hdf5_file, InputFile& file);

}  // namespace annflim
