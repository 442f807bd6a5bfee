#pragma once

#include "deploy/engine/result.h"
#include "deploy/live/task_queue.h"
#include "deploy/report/summary.h"

namespace annflim {

/// The latest image of a watch.
struct LiveImage {
  size_t index;
  IndexRange frames;  ///< Of the scan; in a folder, the files.
  std::shared_ptr<const Result> fit;
  Summary summary;
  bool is_behind = false;
  bool is_final = false;  ///< The total once more, calibrated on all of its photons.
};

/// One line.
std::string to_json(const LiveImage& image);

/// Stores a watch's images and shows them, each on a thread of its own, so that a slow disk holds up neither the fits
/// nor the display.
class ImageOutlet {
 public:
  using Visit = std::function<void(const LiveImage&)>;

  ///  Images that wait for either take up to `memory_bytes`.
  ImageOutlet(Visit store, Visit show, uint64_t memory_bytes)
      : store_(std::move(store)), show_(std::move(show)), memory_bytes_(memory_bytes) {}

  /// False if it had to wait, since the disk is that far behind. Passes on an earlier image's fault.
  bool add(const LiveImage& image);
  void finish();

 private:
  Visit store_, show_;
  uint64_t memory_bytes_;
  TaskQueue storing_, showing_;
};

}  // namespace annflim
