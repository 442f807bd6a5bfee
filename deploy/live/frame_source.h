#pragma once

#include <chrono>

#include "deploy/live/frame_sum.h"
#include "deploy/pipeline/fit_job.h"

namespace annflim {

using Clock = std::chrono::steady_clock;

/// Something that an instrument is writing.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Nothing if no whole frame has come. It does not wait.
  virtual std::optional<Frame> next() = 0;
  /// Whether the instrument has said that it is done.
  virtual bool has_ended() = 0;
  /// From now on `next` gives what has been written by now, whole or nearly so, and no more.
  virtual void stop() = 0;

  /// When something new was last seen; nothing before the first byte.
  std::optional<Clock::time_point> last_change() const { return last_change_; }
  /// These hold from the first frame on.
  size_t channel() const { return channel_; }
  size_t channels() const { return channels_; }

 protected:
  std::optional<Clock::time_point> last_change_;
  size_t channel_ = 0;
  size_t channels_ = 1;
};

/// The file need not exist yet.
std::unique_ptr<FrameSource> follow_ptu(const std::filesystem::path& path, const FitJob& job, Log& log);
/// Each data file is a frame, in the order of their names.
std::unique_ptr<FrameSource> follow_folder(const std::filesystem::path& folder, const FitJob& job, Log& log);

}  // namespace annflim
