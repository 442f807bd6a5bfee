#pragma once

#include <deque>
#include <mutex>

#include "deploy/live/watch.h"
#include "deploy/viewer/scenes/scene.h"

namespace annflim {

/// Hands a watch's images to the server's threads. The page gets as many as it can draw.
class LiveScenes : public Scenes {
 public:
  explicit LiveScenes(std::filesystem::path input) : input_(std::move(input)) {}

  /// For the watch's threads: every image goes into the traces, and the latest is offered whenever there is time.
  void record(const LiveImage& image);
  void offer(const LiveImage& image, const Watch& watch, const Log& log);

  std::shared_ptr<Scene> scene(const Changes& changes) override;
  /// A trace starts when its map and its region are chosen.
  std::vector<Point> trace(Quantity quantity, std::optional<Region> region) override;
  std::optional<size_t> version() override;

 private:
  std::filesystem::path input_;
  std::shared_ptr<const Result> offered_;
  Clock::time_point offered_at_;

  std::mutex mutex_;
  std::shared_ptr<Scene> scene_;
  size_t version_ = 0;
  bool is_taken_ = true;
  Quantity quantity_ = Quantity::kTauMean;
  std::optional<Region> region_;
  std::deque<Point> whole_trace_, region_trace_;
};

}  // namespace annflim
