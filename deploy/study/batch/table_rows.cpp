#include "deploy/study/batch/table_rows.h"

#include <algorithm>
#include <map>

#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// The data file of a row's result, as it was when it was fitted.
std::optional<std::pair<std::string, Fingerprint>> source_of(const TableEntry& entry, const fs::path& folder) {
  try {
    const Attributes attributes = ResultReader(folder / utf8_path(entry.result)).root_attributes();
    for (const auto& source : sources_from_json(attributes.text("sources").value_or("{}"))) {
      if (utf8_path(source.first).filename() == utf8_path(entry.file).filename()) return source;
    }
  } catch (const Error&) {
    return std::nullopt;  // The row of a file that failed.
  }
  return std::nullopt;
}

/// One whose whole folder is away, as in an archive or on another drive, has not.
bool has_lost_its_file(const TableEntry& entry, const fs::path& folder) {
  std::error_code unknown;
  if (fs::exists(utf8_path(entry.file), unknown)) return false;
  const auto source = source_of(entry, folder);
  const fs::path path = utf8_path(source ? source->first : "");
  return source && !fs::exists(path, unknown) && fs::exists(path.parent_path(), unknown);
}

/// The names of the files in a sheet, without their endings. Nothing for a folder, or a sheet that cannot be read.
std::optional<std::set<std::string>> stems_in_sheet(const fs::path& path) {
  std::set<std::string> stems;
  try {
    const Sheet sheet = read_sheet_of_files(path);
    for (const Sheet::Row& row : sheet.rows) {
      for (size_t column = 0; column < row.cells.size(); ++column) {
        if (lowercase(sheet.headings[column]).ends_with("file"))
          stems.insert(lowercase(to_utf8(typed_path({}, row.cells[column]).stem())));
      }
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return stems;
}

/// A sheet rules its own columns, and all others are the user's.
void inherit(const TableEntry& earlier, TableEntry& entry) {
  if (entry.listed_in.empty()) entry.listed_in = earlier.listed_in;
  entry.remarks = earlier.remarks;
  if (!entry.cells) return void(entry.cells = earlier.cells);
  CarriedCells& cells = *entry.cells;
  const auto is_of_sheet = [&](const auto& old) {
    return std::ranges::any_of(cells, [name = lowercase(old.first)](const auto& cell) {
      return name == lowercase(cell.first) || name == "sheet_" + lowercase(cell.first);
    });
  };
  std::erase_if(entry.remarks, is_of_sheet);
  for (const auto& old : earlier.cells.value_or(CarriedCells())) {
    if (!old.second.empty() && !is_of_sheet(old)) (old.first == "condition" ? cells : entry.remarks).push_back(old);
  }
}

/// A file that was only renamed keeps what the user wrote of it.
void follow_renames(std::span<const TableEntry> departed, std::vector<TableEntry>& rows, const fs::path& folder) {
  std::map<std::string, const TableEntry*> by_content;
  for (const TableEntry& entry : departed) {
    if (const auto source = source_of(entry, folder))
      by_content[source->second.content + source->second.written] = &entry;
  }
  for (TableEntry& entry : rows) {
    const auto source = entry.had_row || by_content.empty() ? std::nullopt : source_of(entry, folder);
    if (const auto same = by_content.find(source ? source->second.content + source->second.written : "");
        same != by_content.end())
      inherit(*same->second, entry);
  }
}

}  // namespace

bool is_batch_summary(const fs::path& path) {
  if (!is_sheet_of_files(path)) return false;
  const std::string head = InputFile(path).head(1 << 14);
  const size_t shift = head.find("shift_ns");
  return head.find("condition") < shift && shift < head.find("drift_ns") && head.find("drift_ns") != std::string::npos;
}

bool is_own_column(const std::string& heading, std::span<const std::string> headings) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"file", "result", "listed_in", "fit_id", "warnings", "error", "channel", "detector", "shift_ns", "drift_ns",
       "fitted_pixels", "photons", "reduced_deviance", "supported_components"});
  const std::string lowered = lowercase(heading);
  const size_t start = lowered.rfind('.') + 1;
  const std::string name = lowered.substr(start);
  if (std::ranges::count(kNames, name) > 0 || name.starts_with("pooled_")) return true;
  if (!name.starts_with("mean_") && !name.starts_with("sd_")) return false;
  const std::string map = name.substr(name.find('_') + 1);
  return find_quantity(map) || std::ranges::count(headings, lowered.substr(0, start) + "pooled_" + map, lowercase) > 0;
}

std::vector<TableEntry> read_table_entries(const fs::path& path) {
  if (!is_batch_summary(path)) return {};
  const Sheet sheet = read_sheet_of_files(path);
  const auto column = [&](const char* heading) {
    return static_cast<size_t>(std::ranges::find(sheet.headings, heading, lowercase) - sheet.headings.begin());
  };
  std::vector<size_t> others;
  for (size_t index = 0; index < sheet.headings.size(); ++index) {
    if (index != column("condition") && !is_own_column(sheet.headings[index], sheet.headings)) others.push_back(index);
  }
  // The sheet's columns stand between these two.
  const IndexRange of_sheet{column("result"), column("warnings")};
  std::vector<TableEntry> entries;
  for (const Sheet::Row& row : sheet.rows) {
    const auto cell = [&](size_t index) { return index < row.cells.size() ? as_typed(row.cells[index]) : ""; };
    TableEntry entry{.file = cell(column("file")),
                     .result = cell(column("result")),
                     .error = cell(column("error")),
                     .listed_in = cell(column("listed_in")),
                     .earlier_fit_id = cell(column("fit_id")),
                     .had_row = true};
    entry.result = to_utf8(
        (entry.result.empty() ? utf8_path(entry.file).replace_extension(".h5") : utf8_path(entry.result)).filename());
    CarriedCells& carried = entry.cells.emplace(CarriedCells{{"condition", cell(column("condition"))}});
    for (const size_t index : others)
      (index > of_sheet.begin && index < of_sheet.end ? carried : entry.remarks)
          .emplace_back(as_typed(sheet.headings[index]), cell(index));
    entries.push_back(std::move(entry));
  }
  return entries;
}

MergedEntries merge_entries(std::vector<TableEntry> earlier, std::span<const TableEntry> entries,
                            std::set<std::string> listings, const fs::path& folder) {
  const bool was_sorted = std::ranges::is_sorted(earlier, is_naturally_before, &TableEntry::result) &&
                          std::ranges::is_sorted(entries, is_naturally_before, &TableEntry::result);
  std::map<std::string, size_t> places;
  for (size_t place = 0; place < earlier.size(); ++place) places[lowercase(earlier[place].result)] = place;
  std::vector<TableEntry> own(entries.begin(), entries.end());
  std::set<std::string> of_this_run;
  for (TableEntry& entry : own) {
    const auto place = places.find(*of_this_run.insert(lowercase(entry.result)).first);
    if (place == places.end()) {
      earlier.push_back(entry);
      continue;
    }
    TableEntry& old = earlier[place->second];
    // A sheet that takes over files of another is its successor.
    if (!entry.listed_in.empty() && entry.error.empty() && !old.listed_in.empty()) listings.insert(old.listed_in);
    inherit(old, entry);
    entry.earlier_fit_id = old.earlier_fit_id;
    entry.had_row = old.error.empty();
    old = entry;
  }

  std::map<std::string, std::optional<std::set<std::string>>> sheets;
  const auto has_gone = [&](const TableEntry& entry) {
    if (listings.contains(entry.listed_in) || has_lost_its_file(entry, folder)) return true;
    if (!sheets.contains(entry.listed_in))
      sheets[entry.listed_in] = stems_in_sheet(folder / utf8_path(entry.listed_in));
    const auto& stems = sheets[entry.listed_in];
    return stems && !stems->contains(lowercase(to_utf8(utf8_path(entry.result).stem())));
  };
  MergedEntries merged;
  std::vector<TableEntry> departed;
  for (TableEntry& entry : earlier) {
    const bool is_other = !of_this_run.contains(lowercase(entry.result));
    const bool has_result = fs::exists(folder / utf8_path(entry.result));
    if (is_other && has_gone(entry)) {
      if (has_result) merged.departed.push_back(departed.emplace_back(std::move(entry)).result);
    } else if (!is_other || has_result || !entry.error.empty()) {
      merged.rows.push_back(std::move(entry));
    }
  }
  if (merged.rows.size() == own.size()) {
    merged.rows = std::move(own);
  } else if (was_sorted) {
    std::ranges::sort(merged.rows, is_naturally_before, &TableEntry::result);
  }
  follow_renames(departed, merged.rows, folder);
  return merged;
}

}  // namespace annflim
