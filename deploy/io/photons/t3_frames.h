#pragma once

#include <array>
#include <deque>
#include <optional>

#include "deploy/core/photons.h"
#include "deploy/io/photons/t3_header.h"

namespace annflim {

/// The photons of one scan of the image.
struct PhotonFrame {
  std::vector<PhotonList> by_detector;  ///< Without the empty rows at the end.
  size_t lines = 0;

  PhotonList take(size_t detector, size_t height) {
    PhotonList photons = detector < by_detector.size() ? std::move(by_detector[detector]) : PhotonList();
    photons.resize(height);
    return photons;
  }
};

/// Turns T3 records, in pieces of any size, into the frames that a file of them has. A frame is ready with the end of
/// its last line.
class T3Frames {
 public:
  /// Throws, naming the source, on a stream without lines, or one whose cube is past `memory_bytes`.
  T3Frames(const T3Header& header, uint64_t memory_bytes, std::string_view name);
  T3Frames(const T3Frames&) = delete;
  T3Frames& operator=(const T3Frames&) = delete;

  void push(std::span<const uint32_t> records) { scanner_.push(records); }
  /// The photons of other detectors are not listed from now on.
  void keep_only(uint32_t detector) { wanted_ = {detector, detector + 1}; }
  /// No more records come. A frame that is nearly whole is then ready too.
  void finish();
  bool has_ready() const { return !ready_.empty(); }
  std::optional<PhotonFrame> take();

  /// Of one frame, by the lines so far.
  CubeInfo info() const;
  DetectorRange detectors() const { return detectors_; }
  /// Says what has been left out so far.
  void report(std::optional<size_t> detector, std::string_view name, Log& log) const;

 private:
  void add(const ScanLine& line);
  void end_frame(PhotonFrame frame);
  bool drops(const PhotonFrame& frame);

  T3Header header_;
  CubeInfo info_;
  T3Scanner scanner_;
  std::optional<PhotonFrame> open_;
  std::optional<PhotonFrame> short_first_;  ///< Only the next frame shows whether it is partial.
  std::deque<PhotonFrame> ready_;
  size_t begun_frames_ = 0;
  size_t ended_frames_ = 0;
  size_t partial_frames_ = 0;
  ScanTally tally_;
  DetectorRange detectors_;
  std::array<uint64_t, 64> late_photons_{};
  DetectorRange wanted_{0, ~0U};
};

}  // namespace annflim
