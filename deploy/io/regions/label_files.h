#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"
#include "deploy/io/regions/imagej_roi.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// The labels for one plane of `data`: from a TIFF, PNG or .npy image, from ImageJ's .roi or .zip, or from a result,
/// where they are the map `stored_as`. The caller checks their size.
LabelImage read_labels(const std::filesystem::path& path, const CubeInfo& data, size_t plane,
                       std::string_view stored_as, Log& log);

/// From ImageJ's files or from GeoJSON. None for a file of another kind.
std::vector<DrawnRegion> read_drawn_regions(const std::filesystem::path& path, Log& log);

/// Hands over the labels of each of a series' images. Returns false, without any, for a file that has the same for all.
bool read_label_series(const std::filesystem::path& path, const CubeInfo& data, size_t images, Log& log,
                       const std::function<void(LabelImage)>& take);

/// Labels the pixels whose centres lie inside, from 1 in the regions' order. Where they overlap, the smaller one is in
/// the picture. Throws on a region that lies wholly outside the image.
LabelImage rasterise(std::span<const DrawnRegion> regions, const CubeInfo& data, size_t plane,
                     const std::string& file_name, Log& log);

/// A grey level, an index into the palette or a colour is one label.
LabelImage read_png_labels(InputFile& file);

/// The text that stands before the pixels under this keyword, or none.
std::string read_png_text(InputFile& file, std::string_view keyword);

}  // namespace annflim
