#pragma once

#include <array>
#include <string>
#include <vector>

#include "deploy/diagnostics/log.h"
#include "deploy/io/cube.h"
#include "deploy/io/tiff/tiff_file.h"

namespace annflim {

/// What a TIFF file's description says of an array in its pages.
struct TiffArray {
  std::vector<size_t> shape;  ///< Slowest first.
  std::string letters;        ///< Empty if the file does not say which axis has the bins.
  /// Of the last axes, which lie within a page: the steps among its values, as `TiffFile::read_values` gives them.
  std::vector<uint64_t> page_strides;
  uint64_t first_value = 0;
  size_t first_page = 0;
  std::vector<size_t> pages;  ///< For each index of the other axes, if they do not simply follow the first.
  CubeInfo timing;            ///< Of its sizes, only the bins that the width belongs to are set.
  std::string name;
  double frame_interval_s = 0;
  std::array<std::optional<double>, 2> stage_um;
  bool has_named_channels = false;  ///< Then they are maps or stains, and no bins.

  static TiffArray of_page(const TiffPage& page) { return {{page.height, page.width}, "YX", {page.width, 1}}; }
  void add_slower_axis(char letter, size_t size) {
    letters.insert(letters.begin(), letter);
    shape.insert(shape.begin(), size);
  }
  size_t axes_across_pages() const { return shape.size() - page_strides.size(); }
  double count_pages() const {
    double count = 1;
    for (size_t axis = 0; axis < axes_across_pages(); ++axis) count *= static_cast<double>(shape[axis]);
    return count;
  }
};

/// An open file that is being described.
struct TiffSource {
  TiffFile& file;
  size_t pages;
  TiffPage first;
  std::filesystem::path path;
  std::string name;
  Log& remarks;
  bool has_phase_steps = false;  ///< The user has said so.
};

/// From what OME, ImageJ, tifffile or FLIMage wrote. Without any of those, the pages are the bins. If there is one
/// page and an array needs more, their values follow its own.
std::vector<TiffArray> arrays_in(TiffSource& source);

/// Each gives none for a description that is not its own.
std::vector<TiffArray> ome_arrays(TiffSource& source);
std::vector<TiffArray> flimage_arrays(const TiffSource& source);

}  // namespace annflim
