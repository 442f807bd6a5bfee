#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace annflim {

/// Collects what a job inferred and what it doubts, so that both reach the user and the result file.
class Log {
 public:
  enum class Level { kNote, kWarning };
  using Listener = std::function<void(Level, std::string_view)>;

  explicit Log(Listener listener = {}) : listener_(std::move(listener)) {}

  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    add(Level::kNote, fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    add(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
  }

  /// Repeats what another log has collected.
  void add(const std::vector<std::string>& notes, const std::vector<std::string>& warnings) {
    for (const std::string& text : notes) add(Level::kNote, text);
    for (const std::string& text : warnings) add(Level::kWarning, text);
  }

  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add(Level level, std::string text) {
    if (listener_) listener_(level, text);
    (level == Level::kNote ? notes_ : warnings_).push_back(std::move(text));
  }

  Listener listener_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

/// Is told the share of a long job that is done.
using Progress = std::function<void(double)>;

}  // namespace annflim
