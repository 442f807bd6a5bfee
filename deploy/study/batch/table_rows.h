#pragma once

#include <set>
#include <span>

#include "deploy/options/sample_sheet.h"

// Which rows the summary of a folder of results has, and what each carries from one run to the next.
namespace annflim {

/// What a run knows of one file. Its numbers are read from its result, so that the two cannot disagree.
struct TableEntry {
  std::string file;
  std::string result;                 ///< Its name in the folder.
  std::optional<CarriedCells> cells;  ///< Nothing keeps those of its earlier row.
  std::string error;
  std::string listed_in;  ///< Its sheet or folder, as seen from the results. Empty keeps that of its earlier row.
  CarriedCells remarks;   ///< In the columns that a user has added.
  std::string earlier_fit_id;
  bool had_row = false;
  std::string earlier_result;  ///< Of a file that was renamed.
};

/// Whether annflim has written this summary, even if a spreadsheet has saved it since.
bool is_batch_summary(const std::filesystem::path& path);
/// None unless it is one.
std::vector<TableEntry> read_table_entries(const std::filesystem::path& path);

/// The rows of `written`, a copy of the table as annflim left it, that a user has deleted since. They come back marked.
std::vector<TableEntry> deleted_entries(const std::filesystem::path& written, std::span<const TableEntry> present);

/// Returns the name of the copy, which no comparison reads.
std::filesystem::path keep_earlier_table(const std::filesystem::path& table);

/// Whether annflim fills this column of a table with these headings.
bool is_own_column(const std::string& heading, std::span<const std::string> headings);

struct MergedEntries {
  std::vector<TableEntry> rows;
  std::vector<std::string> departed;  ///< The results whose row or file has gone.
  size_t lost_remarks = 0;            ///< Rows that a user had written in, and that no row follows.
};

/// `entries` are all that `listings` hold now. Rows from elsewhere stay while their sheet or folder has them.
MergedEntries merge_entries(std::vector<TableEntry> earlier, std::span<const TableEntry> entries,
                            std::set<std::string> listings, const std::filesystem::path& folder);

}  // namespace annflim
