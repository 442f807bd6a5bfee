#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "deploy/core/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/regions/label_image.h"
#include "deploy/spatial/cells/grey_image.h"

namespace annflim {

/// Where a mask and regions come from.
struct LabelSources {
  std::optional<std::filesystem::path> mask;
  std::optional<std::filesystem::path> regions;
  /// In place of the files: a program's own, or those that have been found.
  std::shared_ptr<const LabelImage> mask_array, regions_array;
  bool finds_mask = false, finds_regions = false;
  std::optional<double> cell_diameter_px;

  bool has_regions() const { return regions || finds_regions; }
  bool is_empty() const { return !mask && !mask_array && !finds_mask && !has_regions(); }
  bool needs_photons() const { return (finds_mask && !mask_array) || (finds_regions && !regions_array); }
  /// Fills the arrays. Throws if there are no cells.
  void find_in(GreyImage photons, const std::string& data_name, Log& log);
  /// For a look at the whole image.
  void find_nothing() { finds_mask = finds_regions = false; }
};

/// Of one plane. Each is null, or has a label for each pixel.
struct PixelLabels {
  std::shared_ptr<const LabelImage> mask_image, regions_image;

  const uint32_t* mask() const { return mask_image ? mask_image->labels.data() : nullptr; }
  const uint32_t* regions() const { return regions_image ? regions_image->labels.data() : nullptr; }
  /// For each pixel, whether it lies outside the mask or in no region. Empty if there are neither.
  std::vector<uint8_t> outside() const;
  /// The regions, or else the mask as one region.
  LabelImage outlined() const;
};

/// The mask and the regions of an image, or of each plane of a stack.
class Labels {
 public:
  /// Throws unless each has the data's size. Those that are still to be found count as absent.
  Labels(LabelSources sources, const CubeInfo& data, std::string data_name);

  const LabelSources& sources() const { return sources_; }
  /// On the files that they were read from.
  const Log& remarks() const { return remarks_; }

  PixelLabels of_plane(size_t plane) const;

 private:
  PixelLabels read(size_t plane, Log& log) const;

  LabelSources sources_;
  CubeInfo data_;
  std::string data_name_;
  Log remarks_;
  PixelLabels first_;
};

}  // namespace annflim
