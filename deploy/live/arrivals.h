#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "deploy/core/error.h"
#include "deploy/engine/source.h"

namespace annflim {

using Clock = std::chrono::steady_clock;

/// Tells when the files that an instrument writes into a folder are whole.
class Arrivals {
 public:
  struct Listener {
    std::function<std::vector<std::filesystem::path>()> list;
    /// Opens a file as far as is needed to tell whether it is whole.
    std::function<Input(const std::filesystem::path&)> open;
    /// What it throws means that the file is not whole yet.
    std::function<void(const std::filesystem::path&, const Input&)> take;
    /// After each fault. It `is_final` if the file never will be whole.
    std::function<void(const std::filesystem::path&, const Error&, bool is_final)> on_fault;
    /// For a file that has changed since it was taken. Returns whether it is to be taken again.
    std::function<bool(const std::filesystem::path&)> on_change;
  };

  explicit Arrivals(Listener listener) : listener_(std::move(listener)) {}

  /// Has the next file taken, in the order of the names. False if none is whole. It does not wait.
  bool take_next();
  /// From now on it gives what has been written by now, and no more.
  void stop();
  /// When something new was last seen; nothing before the first byte.
  std::optional<Clock::time_point> last_change() const { return last_change_; }

 private:
  struct Entry {
    uintmax_t bytes = 0;
    std::filesystem::file_time_type written;
    Clock::time_point changed;
    bool was_tried = false;
    bool may_grow = false;
    bool is_done = false;
  };
  struct NaturalOrder {
    bool operator()(const std::filesystem::path& a, const std::filesystem::path& b) const;
  };

  void list();

  Listener listener_;
  std::map<std::filesystem::path, Entry, NaturalOrder> entries_;
  std::filesystem::file_time_type newest_ = std::filesystem::file_time_type::min();
  Clock::time_point listed_;
  std::optional<Clock::time_point> last_change_;
  bool is_stopped_ = false;
};

}  // namespace annflim
