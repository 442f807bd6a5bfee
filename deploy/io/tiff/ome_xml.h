#pragma once

#include <pugixml.hpp>

#include <array>

#include "deploy/io/cube.h"
#include "deploy/io/tiff/tiff_array.h"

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

/// Without the prefix of its namespace.
std::string_view local_name(const pugi::xml_node& node);

/// The planes of an OME image that lie in one file. All is in the image's DimensionOrder, the fastest axis first.
struct OmePlanes {
  std::string letters;
  std::array<std::vector<size_t>, 3> indices;  ///< Along each axis, ascending.
  std::vector<size_t> pages;                   ///< Empty if all planes are in other files.
  bool is_part = false;                        ///< Of a set of files.
};

/// By the TiffData elements; without any, the planes follow from `next_page` on. Throws unless they fill a block.
OmePlanes find_planes(const pugi::xml_node& pixels, size_t next_page, const TiffSource& source);

}  // namespace annflim
