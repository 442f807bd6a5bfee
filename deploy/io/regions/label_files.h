#pragma once

#include <filesystem>
#include <string_view>

#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// The labels for one plane of `data`: from a TIFF, PNG or .npy image, from ImageJ's .roi or .zip, or from a result,
/// where they are the map `stored_as`. The caller checks their size.
LabelImage read_labels(const std::filesystem::path& path, const CubeInfo& data, size_t plane,
                       std::string_view stored_as, Log& log);

}  // namespace annflim
