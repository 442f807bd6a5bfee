#pragma once

#include <optional>

#include "deploy/io/regions/label_image.h"
#include "deploy/spatial/cells/grey_image.h"

namespace annflim {

/// 1 on the sample and 0 on the background, by Otsu's threshold on the square root of the smoothed photons. Nuclei and
/// other holes are filled. Nothing for an image that is about as bright everywhere.
std::optional<GreyImage> find_foreground(GreyImage photons, std::optional<double> cell_diameter_px);

struct Cells {
  LabelImage image;  ///< Numbered from 1, in reading order.
  size_t count;
  double diameter_px;  ///< The given one, or that of a typical cell.
  bool are_by_nuclei = false;
};

/// Cuts a foreground at its necks, by a watershed of its distance transform. With a diameter, a patch that has the area
/// of several cells and no neck is divided evenly.
Cells split_into_cells(const GreyImage& foreground, std::optional<double> diameter_px);

/// As that, unless the sample is a layer or a tissue whose dim nuclei tell more cells apart than its outline does.
/// `by_nuclei` settles which. It has no cell where neither finds any.
Cells find_cells(const GreyImage& photons, const std::optional<GreyImage>& foreground,
                 std::optional<double> diameter_px, std::optional<bool> by_nuclei = std::nullopt);

/// The label of its region in each pixel of a nucleus: the largest dark part within that region, if it has one.
LabelImage find_nuclei_in(const LabelImage& regions, const GreyImage& photons);

}  // namespace annflim
