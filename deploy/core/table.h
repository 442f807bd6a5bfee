#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace annflim {

/// Columns of numbers or of text, in the order of their first use.
class Table {
 public:
  struct Column {
    std::string heading;
    /// One of the two is empty. The other ends with its last cell that was set.
    std::vector<double> numbers;
    std::vector<std::string> texts;
  };

  void set(size_t row, const std::string& heading, double value);
  void set(size_t row, const std::string& heading, std::string text);

  size_t rows() const { return rows_; }
  std::span<const Column> columns() const { return columns_; }
  bool has(const std::string& heading) const { return places_.contains(heading); }
  /// NaN for an empty cell.
  double number(size_t row, const std::string& heading) const;
  std::string text(size_t row, const std::string& heading) const;

 private:
  Column& column_for(size_t row, const std::string& heading);

  std::vector<Column> columns_;
  std::map<std::string, size_t> places_;
  size_t rows_ = 0;
};

}  // namespace annflim
