#pragma once

#include <string>

#include "deploy/render/picture.h"
#include "imaging/cells/cell_finder.h"

namespace annflim::imaging {

struct CellTable {
  double pixel_size = 1;  ///< Scales the diameter and the radii.
  bool has_radii = false;

  std::string header() const;
  std::string rows(std::span<const Cell> cells) const;
};

/// `points` are diameters and deformabilities.
Picture draw_cell_scatter(std::vector<Point> points, bool is_in_pixels);

}  // namespace annflim::imaging
