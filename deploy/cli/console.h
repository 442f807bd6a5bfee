#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "deploy/diagnostics/log.h"

namespace indicators {
class ProgressBar;
}

namespace annflim {

/// Notes, warnings and progress on standard error.
///
/// Notes are held until the work has begun, so that a call that is refused prints its one line and nothing else.
class Console {
 public:
  /// A brief one prints only warnings, and holds those until `release`.
  explicit Console(bool is_brief = false);
  ~Console();

  Log& log() { return log_; }
  /// Prints the notes so far, and later ones at once.
  void release();
  /// Releases the notes. On a terminal it draws a bar; elsewhere a long job prints a line at each quarter.
  Progress progress(std::string label);
  /// Before anything else is printed.
  void end_bar();

 private:
  void show(double fraction);

  bool is_brief_;
  Log log_;
  std::string held_;
  bool is_released_ = false;
  std::string label_;
  std::chrono::steady_clock::time_point started_;
  int shown_percent_ = 0;
  std::unique_ptr<indicators::ProgressBar> bar_;
};

}  // namespace annflim
