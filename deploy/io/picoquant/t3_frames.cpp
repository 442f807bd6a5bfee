#include "deploy/io/picoquant/t3_frames.h"

#include <algorithm>
#include <utility>

#include "deploy/core/error.h"

namespace annflim {

T3Frames::T3Frames(const T3Header& header, uint64_t memory_bytes, std::string_view name)
    : scan_(header.scan), info_(header.cube_info(name)), scanner_(scan_, [this](const ScanLine& line) { add(line); }) {
  if (scan_.line_start == 0)
    bad_data("{} is a point measurement, which has no frames; fit it when it is finished", name);
  require_frame_fits(info_, memory_bytes, name);
}

void T3Frames::add(const ScanLine& line) {
  if (line.frame == begun_frames_) {
    if (auto last = std::exchange(open_, PhotonFrame())) end_frame(std::move(*last));
    ++begun_frames_;
  }
  tally_.add(line);
  detectors_.add(line.detectors);
  if (!open_) return;

  std::vector<std::vector<uint32_t>>& cells = open_->cells;
  cells.resize(std::max<size_t>(cells.size(), detectors_.end));
  for (size_t detector = 0; line.y == 0 && detector < cells.size(); ++detector)
    cells[detector].reserve(last_photons_[detector] * 9 / 8);
  line.for_each_photon(scan_,
                       [&, row = line.y * info_.width, bins = info_.bins](size_t x, uint32_t delay, uint32_t detector) {
                         if (delay < bins) {
                           cells[detector].push_back(static_cast<uint32_t>((row + x) * bins + delay));
                         } else {
                           ++late_photons_[detector];
                         }
                       });
  open_->lines = line.y + 1;
  if (open_->lines < scan_.height) return;
  end_frame(std::move(*open_));
  open_.reset();
}

bool T3Frames::drops(const PhotonFrame& frame) {
  const bool is_partial = scan_.is_partial(frame.lines, tally_.most_lines);
  partial_frames_ += is_partial ? 1 : 0;
  return is_partial;
}

void T3Frames::end_frame(PhotonFrame frame) {
  std::ranges::transform(frame.cells, last_photons_.begin(), &std::vector<uint32_t>::size);
  if (auto first = std::exchange(short_first_, std::nullopt); first && !drops(*first))
    ready_.push_back(std::move(*first));
  if (ended_frames_++ == 0 && scan_.is_partial(frame.lines, scan_.height)) {
    short_first_ = std::move(frame);
  } else {
    ready_.push_back(std::move(frame));
  }
}

void T3Frames::finish() {
  if (auto last = std::exchange(open_, std::nullopt); last && !drops(*last)) end_frame(std::move(*last));
  if (auto only = std::exchange(short_first_, std::nullopt)) ready_.push_back(std::move(*only));
}

std::optional<PhotonFrame> T3Frames::take() {
  if (ready_.empty()) return std::nullopt;
  PhotonFrame frame = std::move(ready_.front());
  ready_.pop_front();
  return frame;
}

CubeInfo T3Frames::info() const {
  CubeInfo info = info_;
  if (tally_.mean_line_ticks > 0) info.pulses_per_pixel = tally_.mean_line_ticks / static_cast<double>(scan_.width);
  return info;
}

}  // namespace annflim
