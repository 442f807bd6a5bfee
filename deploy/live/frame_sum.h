#pragma once

#include <deque>
#include <vector>

#include "deploy/core/thread_pool.h"
#include "deploy/io/cube.h"

namespace annflim {

/// Counts that have just come, as the cells of a cube that they fall in. A frame of a scan is nearly empty.
struct Frame {
  CubeInfo info;
  std::vector<uint32_t> cells;  ///< Row after row, and in any order within one.
  std::vector<double> counts;   ///< Of each cell; empty where each is one photon.

  std::string file;  ///< In a folder.

  static Frame of(Cube& cube);
  /// Adds the sum of its pixels, but for those that are 1 in `outside`, which may be empty.
  void add_to(std::vector<double>& decay, std::span<const uint8_t> outside) const;
};

/// These place a pulse to a fraction of a bin.
constexpr double kCalibrationPhotons = 20'000;

/// Whether a calibration on this sum of pixels is good enough to keep. One on dark counts is not.
bool can_calibrate_on(std::span<const double> decay);

/// The sum of the latest frames, in the narrowest type that holds it.
class FrameSum {
 public:
  /// 0 keeps all frames.
  explicit FrameSum(size_t most_frames) : most_frames_(most_frames) {}

  /// All frames have one shape.
  void add(Frame frame, ThreadPool& pool);
  const CubeInfo& info() const { return info_; }
  const void* counts() { return cube_->data<std::byte>(); }

 private:
  void widen(SampleType type);
  /// Takes `leaving` out and puts `coming` in, band by band, so that each part of the cube is fetched once.
  void exchange(const Frame& leaving, const Frame& coming, ThreadPool& pool);

  size_t most_frames_;
  CubeInfo info_;
  std::unique_ptr<MemoryCube> cube_;
  std::deque<Frame> held_;
};

}  // namespace annflim
