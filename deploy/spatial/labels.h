#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "deploy/core/status.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/regions/imagej_roi.h"
#include "deploy/io/regions/label_image.h"
#include "deploy/phasor/selection.h"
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

  std::vector<DrawnRegion> drawn_mask, drawn_regions;  ///< In the setting's own text.
  PhasorSelection mask_by_phasor, regions_by_phasor;
  /// By the planes' numbers: a program's own, or those that the phasor has given.
  std::map<size_t, std::shared_ptr<const LabelImage>> mask_of_plane, regions_of_plane;

  bool has_regions() const {
    return regions || finds_regions || regions_array || !drawn_regions.empty() || !regions_by_phasor.is_empty() ||
           !regions_of_plane.empty();
  }
  bool is_empty() const {
    return !mask && !mask_array && !finds_mask && drawn_mask.empty() && mask_by_phasor.is_empty() && !has_regions();
  }
  bool uses_phasor() const { return !mask_by_phasor.is_empty() || !regions_by_phasor.is_empty(); }
  bool needs_photons() const { return (finds_mask && !mask_array) || (finds_regions && !regions_array); }
  /// Fills the arrays. Throws if there are no cells.
  void find_in(GreyImage photons, const std::string& data_name, Log& log);
  /// For a look at the whole image.
  void find_nothing() {
    finds_mask = finds_regions = false;
    mask_by_phasor = regions_by_phasor = {};
  }
};

/// Of one plane. Each is null, or has a label for each pixel.
struct PixelLabels {
  std::shared_ptr<const LabelImage> mask_image, regions_image;
  bool are_regions_places = true;  ///< Not so for those that the pixels' own noisy phasors have chosen.

  const uint32_t* mask() const { return mask_image ? mask_image->labels.data() : nullptr; }
  const uint32_t* regions() const { return regions_image ? regions_image->labels.data() : nullptr; }
  /// The regions whose edges adaptive binning must not cross.
  const uint32_t* places() const { return are_regions_places ? regions() : nullptr; }
  /// For each pixel, whether it lies outside the mask or in no region. Empty if there are neither.
  std::vector<Status> outside() const;
  /// The regions, or else the mask as one region.
  LabelImage outlined() const;
};

/// The mask and the regions of an image, or of each plane of a stack.
class Labels {
 public:
  /// Throws unless each has the data's size. Those that are still to be found count as absent.
  Labels(LabelSources sources, const CubeInfo& data, std::string data_name);

  const LabelSources& sources() const { return sources_; }
  size_t planes() const { return data_.planes; }
  /// On the files that they were read from.
  const Log& remarks() const { return remarks_; }

  PixelLabels of_plane(size_t plane) const;
  /// For the same data.
  Labels from(LabelSources sources) const { return {std::move(sources), data_, data_name_}; }

 private:
  PixelLabels read(size_t plane, Log& log) const;

  LabelSources sources_;
  CubeInfo data_;
  std::string data_name_;
  Log remarks_;
  PixelLabels first_;
};

}  // namespace annflim
