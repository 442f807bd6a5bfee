#pragma once

#include "deploy/io/cube.h"

namespace annflim {

/// Pages go through the channels first, then the planes, then the times.
struct OmeImage {
  CubeInfo shape;
  size_t channel_count = 1;
  size_t times = 1;
  std::string channels;  ///< Their elements.
  std::string annotation;
  size_t depth = 1;
};

/// The description of an OME-TIFF file's first page.
std::string ome_xml(const OmeImage& image);

}  // namespace annflim
