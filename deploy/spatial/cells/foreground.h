#pragma once

#include <optional>

#include "deploy/spatial/cells/grey_image.h"

namespace annflim {

/// 1 on the sample and 0 on the background, by Otsu's threshold on the square root of the smoothed photons. Nuclei and
/// other holes are filled. Nothing for an image that is about as bright everywhere.
std::optional<GreyImage> find_foreground(GreyImage photons, std::optional<double> cell_diameter_px);

}  // namespace annflim
