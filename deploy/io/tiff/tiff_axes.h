#pragma once

#include <string>
#include <vector>

#include "deploy/io/cube.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {

/// What a TIFF file's description says of the array that its pages make up.
struct TiffArray {
  std::vector<size_t> shape;  ///< Slowest first. The last two are a page's own.
  std::string letters;        ///< Empty if the file does not say which axis has the bins.
  CubeInfo timing;            ///< Its sizes are not set.
};

/// From what OME, ImageJ or Python's tifffile wrote. Without any of those, the pages are the bins.
TiffArray array_of(const TiffPage& first, size_t pages, const std::string& name);

}  // namespace annflim
