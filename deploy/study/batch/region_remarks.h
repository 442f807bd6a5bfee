#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace annflim {

/// Tells one row of a result's regions from the others.
struct RegionPlace {
  std::string label, plane;
  double x = 0, y = 0, pixels = 0;

  /// From the cell under each heading.
  static RegionPlace of(const std::function<std::string(const char*)>& cell);
};

/// What a user has done to a batch's table of regions: added columns, and deleted rows.
class RegionRemarks {
 public:
  RegionRemarks() = default;
  /// `is_known` tells the columns that come from the results or the sheets.
  RegionRemarks(const std::filesystem::path& table, const std::function<bool(const std::string&)>& is_known);

  const std::vector<std::string>& headings() const { return headings_; }
  /// How many of a result's rows the table had. Nothing is known where there was none.
  bool lacks_rows(const std::string& result, size_t rows) const;
  void add_exclude_column();
  /// A cell for each heading. Regions that were found anew are matched by where they lie. A row that `is_unchanged`
  /// but was deleted comes back as excluded.
  std::vector<std::string> take_cells(const std::string& result, const RegionPlace& place, bool is_unchanged);
  void rename(const std::string& earlier_result, const std::string& result);
  /// The rows whose remarks have not been taken.
  size_t count_left() const;

 private:
  struct Remark {
    RegionPlace place;
    std::vector<std::string> cells;
  };

  bool was_read_ = false;
  std::vector<std::string> headings_;
  std::map<std::string, std::vector<Remark>> remarks_;
  std::map<std::string, std::set<std::pair<std::string, std::string>>> rows_;
};

}  // namespace annflim
