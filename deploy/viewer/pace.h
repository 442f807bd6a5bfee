#pragma once

#include <atomic>
#include <exception>
#include <functional>

#include "deploy/diagnostics/log.h"

namespace annflim {

/// Ends work that is no longer wanted. It is no Error, so nothing takes it for a fault of the data.
struct Cancelled : std::exception {};

/// How far some work has come, and whether it is still wanted.
struct Pace {
  std::atomic<double> fraction = 0;
  std::function<bool()> is_cancelled;

  void check() const {
    if (is_cancelled && is_cancelled()) throw Cancelled();
  }
  Progress progress() {
    return [this](double done) {
      fraction = done;
      check();
    };
  }
};

}  // namespace annflim
