#pragma once

#include <array>
#include <span>
#include <string_view>

#include "deploy/diagnostics/log.h"

namespace annflim {

/// One thing that can be doubtful. docs/warnings.md is made from these.
struct DiagnosticKind {
  std::string_view id;     ///< Users' programs rely on it, so it never changes.
  std::string_view words;  ///< For fmt. It names each value, and takes them in the order of their first use.
  std::string_view topic;
  std::string_view when;  ///< For fmt, with the thresholds.
  std::array<double, 5> thresholds{};
  Diagnostic::Level level = Diagnostic::Level::kWarning;
};

std::span<const DiagnosticKind> diagnostic_catalogue();

/// Whether it is a note on a choice that moves the numbers, which even the shortest output names.
bool is_assumption(const Diagnostic& diagnostic);

}  // namespace annflim
