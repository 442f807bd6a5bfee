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

bool has_remarks(const TableEntry& entry) {
  return std::ranges::any_of(entry.remarks, [](const auto& cell) { return !cell.second.empty(); });
}

/// As another day's file of the same name is.
bool is_another_file(const TableEntry& earlier, const TableEntry& entry) {
  std::error_code unknown;
  return !fs::equivalent(utf8_path(earlier.file), utf8_path(entry.file), unknown) && !unknown &&
         fs::exists(utf8_path(earlier.file), unknown) && entry.error.empty();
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
void follow_renames(std::span<TableEntry> departed, std::vector<TableEntry>& rows, const fs::path& folder) {
  std::map<std::string, TableEntry*> by_content;
  for (TableEntry& entry : departed) {
    if (const auto source = source_of(entry, folder))
      by_content[source->second.content + source->second.written] = &entry;
  }
  for (TableEntry& entry : rows) {
    const auto source = entry.had_row || by_content.empty() ? std::nullopt : source_of(entry, folder);
    if (const auto same = by_content.find(source ? source->second.content + source->second.written : "");
        same != by_content.end()) {
      inherit(*same->second, entry);
      entry.earlier_result = same->second->result;
      same->second->remarks.clear();
    }
  }
}

}  // namespace

bool is_batch_summary(const fs::path& path) {
  if (!is_sheet_of_files(path)) return false;
  const std::string head = InputFile(path).head(1 << 14);
  const size_t shift = head.find("shift_ns");
  return head.find("condition") < shift && shift < head.find("drift_ns") && head.find("drift_ns") != std::string::npos;
}

fs::path keep_earlier_table(const fs::path& table) {
  fs::path copy = fs::path(table).replace_extension(".earlier.csv");
  for (int number = 2; fs::exists(copy); ++number)
    copy = fs::path(table).replace_extension(fmt::format(".earlier{}.csv", number));
  fs::copy_file(table, copy);
  return copy;
}

bool is_own_column(const std::string& heading, std::span<const std::string> headings) {
  using Names = std::initializer_list<std::string_view>;
  const std::string lowered = lowercase(heading);
  const std::string start = lowered.substr(0, lowered.rfind('.') + 1);
  const std::string name = lowered.substr(start.size());
  const auto is_among = [&](Names names) { return std::ranges::count(names, name) > 0; };
  // A user's column may have a name that is ours in the other table, or beside other columns.
  const auto has = [&](const std::string& other) { return std::ranges::count(headings, start + other, lowercase) > 0; };
  if (is_among({"file", "result"})) return start.empty();
  if (is_among({"listed_in", "fit_id", "warnings", "error"}))
    return start.empty() &&
           std::ranges::any_of(headings, [](const auto& own) { return lowercase(own).ends_with("drift_ns"); });
  if (is_among({"channel", "detector", "shift_ns", "drift_ns", "reduced_deviance"})) return has("drift_ns");
  if (is_among({"fitted_pixels", "photons", "supported_components", "pooled_status"}))
    return has("drift_ns") || has("pooled_status");
  if (!name.starts_with("pooled_") && !name.starts_with("mean_") && !name.starts_with("sd_")) return false;
  std::string map = name.substr(name.find('_') + 1);
  for (const std::string_view ending : {"_sigma", "_total"})
    map.resize(map.size() - (map.ends_with(ending) ? ending.size() : 0));
  return find_quantity(map) || has("pooled_" + map + "_sigma");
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

std::vector<TableEntry> deleted_entries(const fs::path& written, std::span<const TableEntry> present) {
  std::set<std::string> results;
  for (const TableEntry& entry : present) results.insert(lowercase(entry.result));
  std::vector<TableEntry> deleted = present.empty() ? std::vector<TableEntry>() : read_table_entries(written);
  std::erase_if(deleted, [&](const TableEntry& entry) {
    return results.contains(lowercase(entry.result)) || !entry.error.empty() ||
           !fs::exists(written.parent_path() / utf8_path(entry.result));
  });
  const auto is_mark = [](const auto& cell) { return lowercase(cell.first) == kExcludeColumn; };
  const CarriedCells& usual = present.empty() ? CarriedCells() : present[0].remarks;
  const auto heading = std::ranges::find_if(usual, is_mark);
  for (TableEntry& entry : deleted) {
    std::erase_if(entry.remarks, is_mark);
    entry.remarks.emplace_back(heading != usual.end() ? heading->first : kExcludeColumn, "deleted");
  }
  return deleted;
}

MergedEntries merge_entries(std::vector<TableEntry> earlier, std::span<const TableEntry> entries,
                            std::set<std::string> listings, const fs::path& folder) {
  const bool was_sorted = std::ranges::is_sorted(earlier, is_naturally_before, &TableEntry::result) &&
                          std::ranges::is_sorted(entries, is_naturally_before, &TableEntry::result);
  std::map<std::string, size_t> places;
  for (size_t place = 0; place < earlier.size(); ++place) places[lowercase(earlier[place].result)] = place;
  std::vector<TableEntry> own(entries.begin(), entries.end());
  std::set<std::string> of_this_run;
  MergedEntries merged;
  for (TableEntry& entry : own) {
    const auto place = places.find(*of_this_run.insert(lowercase(entry.result)).first);
    if (place == places.end()) {
      earlier.push_back(entry);
      continue;
    }
    TableEntry& old = earlier[place->second];
    // A sheet that takes over files of another is its successor.
    if (!entry.listed_in.empty() && entry.error.empty() && !old.listed_in.empty()) listings.insert(old.listed_in);
    if (has_remarks(old) && is_another_file(old, entry)) {
      old.remarks.clear();
      ++merged.lost_remarks;
    }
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
    return stems && !stems->contains(lowercase(to_utf8(utf8_path(entry.file).stem())));
  };
  std::vector<TableEntry> departed;
  for (TableEntry& entry : earlier) {
    const bool is_other = !of_this_run.contains(lowercase(entry.result));
    const bool has_result = fs::exists(folder / utf8_path(entry.result));
    const bool is_listed = !is_other || !has_gone(entry);
    if (is_listed && (!is_other || has_result || !entry.error.empty())) {
      merged.rows.push_back(std::move(entry));
      continue;
    }
    if (has_result || (is_listed && !entry.listed_in.empty())) merged.departed.push_back(entry.result);
    departed.push_back(std::move(entry));
  }
  if (merged.rows.size() == own.size()) {
    merged.rows = std::move(own);
  } else if (was_sorted) {
    std::ranges::sort(merged.rows, is_naturally_before, &TableEntry::result);
  }
  follow_renames(departed, merged.rows, folder);
  merged.lost_remarks += std::ranges::count_if(departed, has_remarks);
  return merged;
}

}  // namespace annflim
