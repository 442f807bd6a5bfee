#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "deploy/io/cube.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {

/// Where a mask and regions come from.
struct LabelSources {
  std::optional<std::filesystem::path> mask;
  std::shared_ptr<const LabelImage> mask_array;  ///< A program's own, in place of the file.
  std::optional<std::filesystem::path> regions;

  bool is_empty() const { return !mask && !mask_array && !regions; }
};

/// Of one plane. Each is null, or has a label for each pixel.
struct PixelLabels {
  std::shared_ptr<const LabelImage> mask_image, regions_image;

  const uint32_t* mask() const { return mask_image ? mask_image->labels.data() : nullptr; }
  const uint32_t* regions() const { return regions_image ? regions_image->labels.data() : nullptr; }
  /// For each pixel, whether it lies outside the mask or in no region. Empty if there are neither.
  std::vector<uint8_t> outside() const;
};

/// The mask and the regions of an image, or of each plane of a stack.
class Labels {
 public:
  /// Throws unless each has the data's size.
  Labels(LabelSources sources, const CubeInfo& data, std::string data_name);

  PixelLabels of_plane(size_t plane) const;

 private:
  PixelLabels read(size_t plane) const;

  LabelSources sources_;
  CubeInfo data_;
  std::string data_name_;
  PixelLabels first_;
};

}  // namespace annflim
