#pragma once

#include <deque>

#include "deploy/core/thread_pool.h"
#include "deploy/io/buffer_file.h"
#include "deploy/live/frame_source.h"

namespace annflim {

/// The sum of the latest frames: a list while its photons are few, and from then on histograms in the narrowest type
/// that holds them.
class FrameSum {
 public:
  /// 0 keeps all frames.
  explicit FrameSum(size_t most_frames) : most_frames_(most_frames) {}

  /// All frames have one shape.
  void add(Frame frame, ThreadPool& pool);
  const CubeInfo& info() const { return info_; }
  /// They change with the next frame.
  BufferFile::Counts counts();

 private:
  /// False, with `leaving` taken out all the same, if histograms would now be quicker.
  bool exchange_in_list(const Frame* leaving, Frame& coming, ThreadPool& pool);
  /// Row by row, so that each part of the cube is fetched once.
  void exchange_in_cube(const Frame* leaving, const Frame& coming, ThreadPool& pool);
  void widen(SampleType type);

  size_t most_frames_;
  CubeInfo info_;
  std::shared_ptr<PhotonList> list_;
  std::unique_ptr<MemoryCube> cube_;
  std::deque<Frame> held_;
};

}  // namespace annflim
