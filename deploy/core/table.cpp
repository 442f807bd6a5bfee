#include "deploy/core/table.h"

#include <algorithm>
#include <limits>

namespace annflim {
namespace {

constexpr double kEmpty = std::numeric_limits<double>::quiet_NaN();

}  // namespace

Table::Column& Table::column_for(size_t row, const std::string& heading) {
  rows_ = std::max(rows_, row + 1);
  const auto [place, is_new] = places_.try_emplace(heading, columns_.size());
  return is_new ? columns_.emplace_back(Column{heading}) : columns_[place->second];
}

void Table::set(size_t row, const std::string& heading, double value) {
  std::vector<double>& numbers = column_for(row, heading).numbers;
  numbers.resize(std::max(numbers.size(), row + 1), kEmpty);
  numbers[row] = value;
}

void Table::set(size_t row, const std::string& heading, std::string text) {
  std::vector<std::string>& texts = column_for(row, heading).texts;
  texts.resize(std::max(texts.size(), row + 1));
  texts[row] = std::move(text);
}

double Table::number(size_t row, const std::string& heading) const {
  if (!has(heading)) return kEmpty;
  const std::vector<double>& numbers = columns_[places_.at(heading)].numbers;
  return row < numbers.size() ? numbers[row] : kEmpty;
}

std::string Table::text(size_t row, const std::string& heading) const {
  if (!has(heading)) return "";
  const std::vector<std::string>& texts = columns_[places_.at(heading)].texts;
  return row < texts.size() ? texts[row] : "";
}

}  // namespace annflim
