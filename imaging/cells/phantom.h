#pragma once

#include "imaging/cells/cell_finder.h"

namespace annflim::imaging {

struct FlowPhantom {
  Volume frames;
  std::vector<Cell> truth;  ///< One for each frame that has a cell.
};

/// Frames of 208 x 32 with noise and uneven light. Each cell is a dark ellipse that crosses in 5 of 25 frames.
FlowPhantom flow_phantom(size_t frames);

/// As shares of the true values.
struct CellErrors {
  size_t matched = 0;
  double most_in_diameter = 0, most_in_deformability = 0;
};

CellErrors errors_against(std::span<const Cell> truth, std::span<const Cell> cells);

}  // namespace annflim::imaging
