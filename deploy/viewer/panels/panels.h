#pragma once

#include "deploy/render/plot.h"
#include "deploy/viewer/scenes/scene.h"

namespace annflim {

/// Some pixels of an image.
struct Selection {
  std::string name;
  std::vector<uint8_t> is_chosen;  ///< For each pixel; empty for all.
  std::optional<size_t> pixel;     ///< Where it is one.
};

struct DecayPanel {
  std::string heading;
  std::optional<Plot> decay, residuals;
  std::vector<std::vector<std::string>> table;  ///< Its first row is the header.
};

std::string with_spread(double value, double spread);
std::string name_with_units(Quantity quantity);

/// One pixel's counts are those that were fitted, binned; several pixels' are summed unbinned.
DecayPanel decay_panel(const Scene& scene, const Selection& selection);

struct RegionPanel {
  std::vector<std::vector<std::string>> table;  ///< Its first row is the header, and its first column the names.
  std::optional<Plot> decay, residuals;
  std::optional<Plot> trace;  ///< Of the chosen one, in a series.
};

/// The pooled fits of the regions, as a result's table has them. The plots are of the one that is `chosen` by its
/// name, or else of the first few together.
RegionPanel region_panel(Scene& scene, const std::string& chosen);

}  // namespace annflim
