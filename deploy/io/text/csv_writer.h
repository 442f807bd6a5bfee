#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/core/table.h"
#include "deploy/core/text.h"

namespace annflim {

/// Starts each file of these, since Excel would otherwise garble a letter such as µ.
constexpr const char* kByteOrderMark = "\xEF\xBB\xBF";
/// A user marks the rows in it that no comparison should count.
constexpr const char* kExcludeColumn = "exclude";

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
  /// The rows so far, which it then forgets.
  std::string take() { return std::exchange(csv_, {}); }

 private:
  std::string csv_;
};

/// A cell that was read back, without the mark that kept a spreadsheet from taking it for a formula.
inline std::string as_typed(const std::string& cell) {
  return cell.size() > 1 && cell[0] == '\'' && std::string_view("=+-@").find(cell[1]) != std::string_view::npos
             ? cell.substr(1)
             : cell;
}

inline std::string to_csv(const Table& table) {
  if (table.columns().empty()) return "";
  CsvWriter writer;
  for (const Table::Column& column : table.columns()) writer.text(column.heading);
  writer.end_row();
  for (size_t row = 0; row < table.rows(); ++row) {
    for (const Table::Column& column : table.columns()) {
      row < column.texts.size() ? writer.text(column.texts[row])
                                : writer.number(row < column.numbers.size() ? column.numbers[row] : NAN);
    }
    writer.end_row();
  }
  return writer.take();
}

}  // namespace annflim
