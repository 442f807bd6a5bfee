#pragma once

#include <span>

#include "deploy/options/sample_sheet.h"

namespace annflim {

/// What a run knows of one file. Its numbers are read from its result, so that the two cannot disagree.
struct TableEntry {
  std::string file;
  std::string result;                 ///< Its name in the folder.
  std::optional<CarriedCells> cells;  ///< Nothing keeps those of its earlier row.
  std::string error;
};

/// `summary.csv` of a folder of results: a row for each file of this run and of earlier ones.
class BatchTable {
 public:
  /// Throws if the name is that of another kind of file, and may not be replaced.
  BatchTable(const std::filesystem::path& folder, bool replace);

  const std::filesystem::path& path() const { return path_; }
  /// Adds these rows, or puts them in the places of their earlier ones, and makes the table of regions anew.
  /// Returns whether there is one.
  bool update(std::span<const TableEntry> entries) const;
  /// Of these rows alone.
  std::string to_csv(std::span<const TableEntry> entries) const;

 private:
  bool is_ours() const;
  std::vector<TableEntry> read_entries() const;

  std::filesystem::path path_;
  bool replace_;
};

}  // namespace annflim
