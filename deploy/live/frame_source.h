#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "deploy/engine/source.h"
#include "deploy/io/cube.h"
#include "deploy/live/arrivals.h"

namespace annflim {

/// Counts that have just come. A frame of a scan is nearly empty.
struct Frame {
  CubeInfo info;
  PhotonList photons;
  std::vector<std::vector<double>> counts;  ///< What each of them is worth; empty where that is 1.

  std::string file;  ///< In a folder.

  static Frame of(Cube& cube);
  double count(size_t row, size_t index) const { return counts.empty() ? 1 : counts[row][index]; }
  GreyImage photons_of_pixels() const;
  /// Moves it back by whole pixels. One that has no place loses its photons.
  void align(Point displacement);

  /// Adds the sum of its pixels, but for those that are 1 in `outside`, which may be empty.
  void add_to(std::vector<double>& decay, std::span<const Status> outside) const;
};

/// These place a pulse to a fraction of a bin.
constexpr double kCalibrationPhotons = 20'000;

/// Whether a calibration on this sum of pixels is good enough to keep. One on dark counts is not.
bool can_calibrate_on(std::span<const double> decay);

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
