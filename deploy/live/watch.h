#pragma once

#include "deploy/io/name_lock.h"
#include "deploy/io/results/growing_result.h"
#include "deploy/live/frame_source.h"
#include "deploy/live/frame_sum.h"
#include "deploy/live/image_outlet.h"
#include "deploy/study/output/side_files.h"

namespace annflim {

/// Fits the frames of a file or a folder as they come.
class Watch {
 public:
  struct Listener {
    /// For each image in turn, on another thread, whatever the disk does.
    std::function<void(const LiveImage&)> on_image;
    /// There is time to display the latest image.
    std::function<void(const LiveImage&)> on_pause;
    std::function<bool()> should_stop;
  };

  /// Throws on settings or outputs that cannot work, before it waits for anything.
  Watch(const std::filesystem::path& path, const Options& options, Log& log);

  /// Until the instrument is done, `--idle` has passed or the listener asks. Returns the last image's summary.
  Summary run(const Listener& listener);

  /// For a listener: the latest image's counts, and how they were fitted.
  Analysis& analysis() const { return *analysis_; }

  bool has_ended() const { return has_ended_; }

 private:
  Attributes record_of(const Summary& summary) const;
  Input input_of(FrameSum& sum) const;
  void analyse(FrameSum& sum);
  void follow(const Listener& listener);
  void calibrate();
  /// Its warnings name their image, since they may not hold for the others.
  Summary review(size_t index, const Result& fit);
  /// Those that wait.
  void align_frames();
  void add(Frame frame);
  void fit(size_t index, bool is_final);
  Summary finish(const Listener& listener);

  std::string name_;
  Log& log_;
  Request request_;
  Resources resources_;
  std::optional<ChannelChoice> stored_channel_;
  size_t step_;           ///< Frames from one image to the next.
  size_t summed_frames_;  ///< 0 for all.
  std::optional<double> idle_s_;
  std::unique_ptr<FrameSource> source_;
  std::unique_ptr<NameLock> lock_;  ///< The result grows in its place, where no other run may replace it.
  std::unique_ptr<GrowingResult> result_;
  std::unique_ptr<SideFiles> side_files_;

  std::vector<Frame> waiting_;  ///< For photons enough to calibrate on.
  std::vector<double> first_decay_;
  std::string latest_file_;
  std::optional<size_t> reviewed_;
  std::vector<Status> outside_;  ///< Of the mask and the regions.
  std::unique_ptr<Analysis> analysis_;
  std::unique_ptr<MotionTracker> motion_;
  FrameSum sum_;
  size_t frames_ = 0;
  std::unique_ptr<LiveImage> latest_;
  bool is_behind_ = false;
  bool has_ended_ = false;
  bool has_waited_for_disk_ = false;
  TaskQueue writing_behind_;
  std::unique_ptr<ImageOutlet> outlet_;
};

}  // namespace annflim
