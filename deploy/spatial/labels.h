#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "deploy/core/status.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/regions/imagej_roi.h"
#include "deploy/io/regions/label_image.h"
#include "deploy/phasor/selection.h"
#include "deploy/spatial/cells/cells.h"
#include "deploy/spatial/cells/grey_image.h"
#include "deploy/spatial/cells/tracks.h"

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
  /// A program's own, which finds the cells in an image of photons.
  std::function<LabelImage(const GreyImage&)> segmenter;
  LabelSeries labels_of_images;  ///< A program's own, for a series.
  /// Of a series whose regions move. `regions_array` then has where each mostly lies.
  std::shared_ptr<const Tracks> tracks;
  bool finds_nuclei = false, are_cells_by_nuclei = false;
  std::shared_ptr<const LabelImage> nuclei_array;
  std::vector<Point> left_out;  ///< A pixel of each region that does not count.

  bool has_regions() const {
    return regions || finds_regions || regions_array || !drawn_regions.empty() || !regions_by_phasor.is_empty() ||
           !regions_of_plane.empty() || labels_of_images.size() > 0;
  }
  bool is_empty() const {
    return !mask && !mask_array && !finds_mask && drawn_mask.empty() && mask_by_phasor.is_empty() && !has_regions();
  }
  bool uses_phasor() const { return !mask_by_phasor.is_empty() || !regions_by_phasor.is_empty(); }
  bool needs_photons() const { return (finds_mask && !mask_array) || (finds_regions && !regions_array); }
  /// Fills the arrays. Throws if there are no cells.
  void find_in(const GreyImage& photons, const std::string& data_name, Log& log);
  /// By the segmenter, if there is one. It may find none.
  Cells cells_in(const GreyImage& photons, std::optional<bool> by_nuclei = std::nullopt) const;
  /// For a look at the whole image.
  void find_nothing() {
    finds_mask = finds_regions = finds_nuclei = false;
    left_out.clear();
    mask_by_phasor = regions_by_phasor = {};
  }
};

/// Of one plane. Each is null, or has a label for each pixel.
struct PixelLabels {
  std::shared_ptr<const LabelImage> mask_image, regions_image;
  bool are_regions_places = true;  ///< Not so for those that the pixels' own noisy phasors have chosen.
  std::shared_ptr<const LabelImage> nuclei_image;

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
  /// Of one image of a series. They are the plane's unless they are tracks.
  PixelLabels of_image(size_t plane, size_t image) const;
  bool is_left_out(uint32_t label) const { return left_out_.contains(label); }
  /// For the same data.
  Labels from(LabelSources sources) const { return {std::move(sources), data_, data_name_}; }

 private:
  PixelLabels read(size_t plane, Log& log) const;
  PixelLabels without_left_out(PixelLabels labels) const;

  LabelSources sources_;
  CubeInfo data_;
  std::string data_name_;
  Log remarks_;
  PixelLabels first_;
  std::set<uint32_t> left_out_;
};

}  // namespace annflim
