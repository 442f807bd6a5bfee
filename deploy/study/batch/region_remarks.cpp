#include "deploy/study/batch/region_remarks.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/text.h"
#include "deploy/io/cube.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/study/batch/table_rows.h"

namespace annflim {

RegionPlace RegionPlace::of(const std::function<std::string(const char*)>& cell) {
  const auto number = [&](const char* heading) {
    return parse_number(cell(heading)).value_or(parse_number(cell(heading), ',').value_or(0));
  };
  return {cell("region"), fmt::to_string(std::round(number("z"))), number("x"), number("y"), number("pixels")};
}

RegionRemarks::RegionRemarks(const std::filesystem::path& table,
                             const std::function<bool(const std::string&)>& is_known) {
  constexpr auto kOfPlace = std::to_array<std::string_view>({"region", "name", "pixels", "area_um2", "x", "y", "z"});
  std::map<std::string, size_t> columns;
  std::vector<size_t> added;
  read_sheet_of_files(table, limit::kTableBytes, [&](const Sheet& sheet, const Sheet::Row& row) {
    for (size_t index = columns.empty() ? 0 : sheet.headings.size(); index < sheet.headings.size(); ++index) {
      const std::string heading = as_typed(sheet.headings[index]);
      columns.try_emplace(lowercase(heading), index);
      if (is_known(heading) || is_own_column(heading, sheet.headings) ||
          std::ranges::count(kOfPlace, lowercase(heading)) > 0)
        continue;
      added.push_back(index);
      headings_.push_back(heading);
    }
    const auto cell = [&](const char* heading) {
      return columns.contains(heading) ? as_typed(row.cells[columns[heading]]) : "";
    };
    const std::string result = columns.contains("result")
                                   ? cell("result")
                                   : to_utf8(utf8_path(cell("file")).filename().replace_extension(".h5"));
    Remark remark{RegionPlace::of(cell)};
    rows_[result].emplace(remark.place.label, remark.place.plane);
    for (const size_t index : added) remark.cells.push_back(as_typed(row.cells[index]));
    if (!std::ranges::all_of(remark.cells, &std::string::empty)) remarks_[result].push_back(std::move(remark));
  });
  was_read_ = columns.contains("region");
}

bool RegionRemarks::lacks_rows(const std::string& result, size_t rows) const {
  return was_read_ && (rows_.contains(result) ? rows_.at(result).size() : 0) < rows;
}

void RegionRemarks::add_exclude_column() {
  if (std::ranges::count(headings_, kExcludeColumn, lowercase) == 0) headings_.emplace_back(kExcludeColumn);
}

std::vector<std::string> RegionRemarks::take_cells(const std::string& result, const RegionPlace& place,
                                                   bool is_unchanged) {
  std::vector<Remark>& own = remarks_[result];
  const auto remark = std::ranges::find_if(own, [&](const Remark& other) {
    const RegionPlace& then = other.place;
    if (then.plane != place.plane || is_unchanged) return then.plane == place.plane && then.label == place.label;
    // Of much the same size, so that a cell is not taken for its nucleus.
    const double smaller = std::min(then.pixels, place.pixels);
    return std::hypot(then.x - place.x, then.y - place.y) < std::sqrt(smaller) / 3 + 0.1 &&
           std::max(then.pixels, place.pixels) <= 1.5 * smaller;
  });
  std::vector<std::string> cells;
  if (remark != own.end()) {
    cells = std::move(remark->cells);
    own.erase(remark);
  }
  cells.resize(headings_.size());
  const auto exclude = std::ranges::find(headings_, kExcludeColumn, lowercase);
  if (is_unchanged && was_read_ && exclude != headings_.end() && !rows_[result].contains({place.label, place.plane}))
    cells[exclude - headings_.begin()] = "deleted";
  return cells;
}

void RegionRemarks::rename(const std::string& earlier_result, const std::string& result) {
  remarks_[result] = std::exchange(remarks_[earlier_result], {});
}

size_t RegionRemarks::count_left() const {
  size_t left = 0;
  for (const auto& [result, own] : remarks_) left += own.size();
  return left;
}

}  // namespace annflim
