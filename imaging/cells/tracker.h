#pragma once

#include <optional>

#include "imaging/cells/cell_finder.h"

namespace annflim::imaging {

/// Joins the frames of each cell that flows along x, in either direction.
class Tracker {
 public:
  /// A cell moves at most this far from one frame to the next.
  explicit Tracker(double most_step) : most_step_(most_step) {}

  /// Numbers the tracks from 0. Cells come in the order of their frames, and a frame's all in one call.
  void assign(std::span<Cell> cells);
  size_t tracks() const { return tracks_; }

 private:
  struct Track {
    Cell last;
    std::optional<double> step;
  };

  void assign_frame(std::span<Cell> cells);

  double most_step_;
  std::vector<Track> open_;
  std::optional<double> flow_step_;  ///< The latest of any track.
  size_t tracks_ = 0;
};

}  // namespace annflim::imaging
