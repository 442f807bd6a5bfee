#pragma once

#include <span>

#include "deploy/io/cube.h"
#include "deploy/io/regions/imagej_roi.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// Labels the pixels whose centres lie inside, from 1 in the regions' order. Where they overlap, the smaller one is in
/// the picture. Throws on a region that lies wholly outside the image.
LabelImage rasterise(std::span<const DrawnRegion> regions, const CubeInfo& data, size_t plane,
                     const std::string& file_name, Log& log);

}  // namespace annflim
