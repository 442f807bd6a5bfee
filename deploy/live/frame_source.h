#pragma once

#include <chrono>
#include <functional>

#include "deploy/engine/source.h"
#include "deploy/live/frame.h"

namespace annflim {

using Clock = std::chrono::steady_clock;

/// They must outlive the source.
struct FollowSettings {
  const Request& request;
  const Instrument* trained;            ///< Null without a model.
  const ChannelChoice* stored_channel;  ///< Null unless a calibration settles it.
};

/// Something that an instrument is writing.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Nothing if no whole frame has come. It does not wait.
  virtual std::optional<Frame> next() = 0;
  /// Runs `work`, which must not call the source, and meanwhile gets on with the next frame.
  virtual void read_ahead_during(const std::function<void()>& work) { work(); }
  /// Whether the instrument has said that it is done.
  virtual bool has_ended() = 0;
  /// From now on `next` gives what has been written by now, whole or nearly so, and no more.
  virtual void stop() = 0;

  /// When something new was last seen; nothing before the first byte.
  std::optional<Clock::time_point> last_change() const { return last_change_; }
  /// It holds from the first frame on.
  const ChannelChoice& channel() const { return channel_; }

 protected:
  std::optional<Clock::time_point> last_change_;
  ChannelChoice channel_;
};

/// A PTU or SPC file, which need not exist yet.
std::unique_ptr<FrameSource> follow_stream(const std::filesystem::path& path, const FollowSettings& settings, Log& log);
/// Each data file is a frame, in the order of their names.
std::unique_ptr<FrameSource> follow_folder(const std::filesystem::path& folder, const FollowSettings& settings,
                                           Log& log);

}  // namespace annflim
