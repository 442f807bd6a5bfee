#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {

/// A table for spreadsheets, in UTF-8. Text stays text: it is quoted, and cannot start a formula.
class CsvWriter {
 public:
  CsvWriter& text(std::string_view value) {
    csv_ += !value.empty() && std::string_view("=+-@\t\r").find(value[0]) != std::string_view::npos ? "\"'" : "\"";
    for (const char letter : value) csv_.append(letter == '"' ? 2 : 1, letter);
    csv_ += "\",";
    return *this;
  }
  /// NaN is an empty cell.
  CsvWriter& number(double value) {
    csv_ += !std::isfinite(value)        ? ","
            : value == std::floor(value) ? fmt::format("{},", value)
                                         : fmt::format("{:.6g},", value);
    return *this;
  }
  /// What a user typed. A number stays as it was written, and is not taken for a formula.
  CsvWriter& typed(std::string_view value) {
    if (!parse_number(value)) return text(value);
    csv_.append(value) += ',';
    return *this;
  }
  void end_row() { csv_.back() = '\n'; }
  const std::string& csv() const { return csv_; }

 private:
  std::string csv_;
};

}  // namespace annflim
