#pragma once

#include "deploy/viewer/panels/decay_panel.h"

namespace annflim {

struct RegionPanel {
  std::vector<std::vector<std::string>> table;  ///< Its first row is the header, and its first column the names.
  std::optional<Plot> decay, residuals;
};

/// The pooled fits of the regions, as a result's table has them. The plots are of the one that is `chosen` by its
/// name, or else of the first few together.
RegionPanel region_panel(Scene& scene, const std::string& chosen);

}  // namespace annflim
