#pragma once

#include <deque>
#include <vector>

#include "deploy/io/cube.h"

namespace annflim {

/// Counts that have just come, as the cells of a cube that they fall in. A frame of a scan is nearly empty.
struct Frame {
  CubeInfo info;
  std::vector<uint32_t> cells;
  std::vector<double> counts;  ///< Of each cell; empty where each is one photon.

  static Frame of(Cube& cube);
  double photons() const;
};

/// The sum of the latest frames, in the narrowest type that holds it.
class FrameSum {
 public:
  /// 0 keeps all frames.
  explicit FrameSum(size_t most_frames) : most_frames_(most_frames) {}

  /// All frames have one shape.
  void add(Frame frame);
  const CubeInfo& info() const { return info_; }
  const void* counts() { return cube_->data<std::byte>(); }

 private:
  void widen(SampleType type);
  void remove_oldest();

  size_t most_frames_;
  CubeInfo info_;
  std::unique_ptr<MemoryCube> cube_;
  std::deque<Frame> held_;
};

}  // namespace annflim
