#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "deploy/viewer/pace.h"

namespace annflim {

/// Long work in a thread of its own, of which the page asks how it goes. One at a time.
class BackgroundJob {
 public:
  struct State {
    std::string kind;
    std::string outcome;  ///< Empty while it runs; then "done", "failed" or "cancelled".
    std::string stage;
    double fraction = 0;
    std::vector<std::string> warnings;
    std::string report;  ///< Or why it has failed.
  };
  /// Returns the report. It ends soon after `pace().check()` throws.
  using Work = std::function<std::string(BackgroundJob&)>;

  BackgroundJob();
  ~BackgroundJob();

  /// Throws while another runs.
  void start(std::string kind, Work work);
  void cancel() { is_cancelled_ = true; }
  State state() const;

  /// For the work.
  Pace& pace() { return pace_; }
  void begin_stage(std::string stage);
  void warn(std::string text);

 private:
  mutable std::mutex mutex_;
  State state_{.outcome = "done"};
  Pace pace_;
  std::atomic<bool> is_cancelled_ = false;
  std::thread thread_;
};

}  // namespace annflim
