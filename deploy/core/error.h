#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace annflim {

/// A fault that the user can mend. Its message is one line: what was found, what was wanted, what to do.
class Error : public std::runtime_error {
 public:
  /// The values are the program's exit statuses.
  enum class Kind { kBadData = 1, kBadCall = 2 };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

template <class... Args>
[[noreturn]] void bad_data(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Error::Kind::kBadData, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void bad_call(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Error::Kind::kBadCall, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace annflim
