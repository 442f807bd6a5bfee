#include "imaging/cells/tracker.h"

#include <algorithm>
#include <cmath>

namespace annflim::imaging {

void Tracker::assign(std::span<Cell> cells) {
  while (!cells.empty()) {
    const auto count =
        std::ranges::find_if(cells, [&](const Cell& cell) { return cell.frame != cells[0].frame; }) - cells.begin();
    assign_frame(cells.first(count));
    cells = cells.subspan(count);
  }
}

void Tracker::assign_frame(std::span<Cell> cells) {
  const size_t frame = cells[0].frame;
  // A cell may be missed in one frame.
  std::erase_if(open_, [&](const Track& track) { return track.last.frame + 2 < frame; });

  std::vector<std::tuple<double, size_t, size_t>> pairs;
  for (size_t track = 0; track < open_.size(); ++track) {
    const auto& [last, step] = open_[track];
    for (size_t index = 0; index < cells.size(); ++index) {
      const Cell& cell = cells[index];
      const double moved = (cell.x - last.x) / static_cast<double>(frame - last.frame);
      const double off_course = std::abs(moved - step.value_or(flow_step_.value_or(0)));
      const double unlikeness = std::abs(cell.y - last.y) + std::abs(cell.diameter - last.diameter);
      if (unlikeness < 4 && (step ? off_course < 3 + 0.3 * std::abs(*step) : std::abs(moved) <= most_step_))
        pairs.emplace_back(off_course + 10 * unlikeness, track, index);
    }
  }
  std::ranges::sort(pairs);

  std::vector<bool> is_joined(cells.size());
  for (const auto& [cost, index_of_track, index] : pairs) {
    Track& track = open_[index_of_track];
    if (is_joined[index] || track.last.frame == frame) continue;
    is_joined[index] = true;
    cells[index].track = track.last.track;
    flow_step_ = (cells[index].x - track.last.x) / static_cast<double>(frame - track.last.frame);
    track = {cells[index], flow_step_};
  }
  for (size_t index = 0; index < cells.size(); ++index) {
    if (is_joined[index]) continue;
    cells[index].track = tracks_++;
    open_.push_back({cells[index]});
  }
}

}  // namespace annflim::imaging
