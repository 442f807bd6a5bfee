#pragma once

#include "deploy/study/batch/table_rows.h"

namespace annflim {

/// `summary.csv` of a folder of results: a row for each file of this run, and of earlier ones that are still listed.
class BatchTable {
 public:
  /// Throws if the name is that of another kind of file, and may not be replaced.
  BatchTable(const std::filesystem::path& folder, bool replace);

  const std::filesystem::path& path() const { return path_; }
  /// Whether it had numbers for a result of this name when it was opened.
  bool had_result(const std::string& name) const { return earlier_results_.contains(name); }

  /// Merges these rows, which are all that `listings` hold, and makes the table of regions anew. Returns whether
  /// there is one.
  bool update(std::span<const TableEntry> entries, const std::set<std::string>& listings, Log& log) const;
  /// Brings back, as excluded, those that a user has deleted. No row leaves.
  void mark_deleted_rows(Log& log) const;
  /// Of these rows alone.
  std::string to_csv(std::span<const TableEntry> entries) const;

 private:
  std::filesystem::path path_;
  bool replace_;
  std::set<std::string> earlier_results_;
  std::vector<TableEntry> deleted_;  ///< By a user, before it was opened.
};

}  // namespace annflim
