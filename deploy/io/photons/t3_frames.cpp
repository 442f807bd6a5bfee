#include "deploy/io/photons/t3_frames.h"

#include <algorithm>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/io/photons/t3_photon_cube.h"

namespace annflim {

T3Frames::T3Frames(const T3Header& header, uint64_t memory_bytes, std::string_view name)
    : header_(header),
      info_(header.cube_info(name)),
      scanner_(header_.scan, [this](const ScanLine& line) { add(line); }) {
  if (header_.scan.line_start == 0)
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

  const std::optional<size_t> y = header_.scan.row_of(line.y);
  const size_t end = std::min(line.detectors.end, wanted_.end);
  open_->by_detector.resize(std::max(open_->by_detector.size(), end));
  for (size_t detector = std::max(line.detectors.lowest, wanted_.lowest); y && detector < end; ++detector) {
    PhotonList& rows = open_->by_detector[detector];
    rows.resize(std::max(rows.size(), *y + 1));
    late_photons_[detector] += list_line(line, header_.scan, detector, info_.bins, rows[*y]);
  }
  open_->lines = line.y + 1;
  if (open_->lines < header_.scan.lines_per_frame()) return;
  end_frame(std::move(*open_));
  open_.reset();
}

bool T3Frames::drops(const PhotonFrame& frame) {
  const bool is_partial = header_.scan.is_partial(frame.lines, tally_.most_lines);
  partial_frames_ += is_partial ? 1 : 0;
  return is_partial;
}

void T3Frames::end_frame(PhotonFrame frame) {
  if (auto first = std::exchange(short_first_, std::nullopt); first && !drops(*first))
    ready_.push_back(std::move(*first));
  if (ended_frames_++ == 0 && header_.scan.is_partial(frame.lines, header_.scan.lines_per_frame())) {
    short_first_ = std::move(frame);
  } else {
    ready_.push_back(std::move(frame));
  }
}

void T3Frames::finish() {
  scanner_.finish();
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
  info.pulses_per_pixel = header_.pulses_per_pixel(tally_);
  return info;
}

void T3Frames::report(std::optional<size_t> detector, std::string_view name, Log& log) const {
  note_partial_frames(partial_frames_, name, log);
  warn_of_flawed_records(scanner_.flawed_records(), header_.scan.layout, name, log);
  if (!detector) return;
  remark_on_lines(tally_.most_lines, header_.scan, name, log);
  note_late_photons(late_photons_.at(*detector), info_.bins, name, log);
}

}  // namespace annflim
