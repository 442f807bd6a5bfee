#include "deploy/study/batch/batch_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/name_lock.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/study/batch/batch_regions.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// The sheet's own columns stand between these two.
constexpr const char* kLastOwnColumn = "result";
constexpr const char* kFirstMessageColumn = "warnings";

struct Row {
  const TableEntry& entry;
  std::map<std::string, double> numbers;
  std::string warnings, error;
};

/// The first parts of the channels' headings, and the whole headings of what is derived from them.
struct FoundColumns {
  std::vector<std::string> starts, derived;
};

/// Headings, and where a channel's summary has their values.
std::vector<std::pair<std::string, std::string>> number_columns(
    const std::function<bool(const std::string&)>& has_map) {
  std::vector<std::pair<std::string, std::string>> columns;
  for (const std::string name : {"channel", "detector", "shift_ns", "drift_ns"}) columns.emplace_back(name, "/" + name);
  columns.emplace_back("fitted_pixels", "/pooled/pixels");
  for (const std::string name : {"photons", "reduced_deviance", "supported_components"})
    columns.emplace_back(name, "/pooled/" + name);
  for (const QuantityInfo& quantity : kQuantities) {
    const std::string name(quantity.name);
    if (!has_map(name)) continue;
    for (const std::string& own : {name, name + "_sigma", name + "_total_sigma"})
      columns.emplace_back("pooled_" + own, "/pooled/" + own);
    columns.insert(columns.end(),
                   {{"mean_" + name, "/pixels/" + name + "/mean"}, {"sd_" + name, "/pixels/" + name + "/sd"}});
  }
  return columns;
}

void add_numbers(const Json& summary, const std::string& start, Row& row) {
  const auto has_map = [&](const std::string& name) { return summary.contains(Json::json_pointer("/pixels/" + name)); };
  for (const auto& [heading, pointer] : number_columns(has_map)) {
    const Json value = summary.value(Json::json_pointer(pointer), Json());
    row.numbers[start + heading] = value.is_number() ? value.get<double>() : kNoValue;
  }
}

void add_derived(const Json& derived, Row& row, std::vector<std::string>& headings) {
  const auto add = [&](const std::string& heading, const Json& value) {
    if (std::ranges::count(headings, heading) == 0) headings.push_back(heading);
    row.numbers[heading] = value.is_number() ? value.get<double>() : kNoValue;
  };
  for (const auto& [name, pixels] : derived.at("pixels").items()) {
    for (const char* ending : {"", "_sigma", "_total_sigma"})
      add("pooled_" + name + ending, derived.at("pooled").at(name + ending));
    for (const std::string statistic : {"mean", "sd"}) add(fmt::format("{}_{}", statistic, name), pixels.at(statistic));
  }
}

Row read_row(const TableEntry& entry, const fs::path& folder, FoundColumns& found) {
  Row row{entry, {}, "", entry.error};
  if (!entry.error.empty()) return row;
  try {
    const Attributes attributes = ResultReader(folder / utf8_path(entry.result)).root_attributes();
    const Json summary = parse_json(attributes.text("summary").value_or(""));
    const Json channels = summary.value("channels", Json{{"", summary}});
    for (const auto& [name, own] : channels.items()) {
      const std::string start = name.empty() ? "" : name + ".";
      if (std::ranges::count(found.starts, start) == 0) found.starts.push_back(start);
      add_numbers(own, start, row);
    }
    if (summary.contains("derived")) add_derived(summary["derived"], row, found.derived);
    auto warnings = summary.value("warnings", std::vector<std::string>());
    if (const auto changed = first_changed(sources_from_json(attributes.text("sources").value_or("{}"))))
      warnings.push_back(fmt::format("{} has changed since this fit", *changed));
    row.warnings = fmt::to_string(fmt::join(warnings, " | "));
  } catch (const std::exception& fault) {
    row.numbers.clear();
    row.error = message_of(fault);
  }
  return row;
}

std::vector<std::string> number_headings(const std::vector<Row>& rows, FoundColumns found) {
  if (found.starts.empty()) found.starts.emplace_back();
  std::vector<std::string> headings;
  for (const std::string& start : found.starts) {
    const auto has_map = [&](const std::string& name) {
      const std::string heading = fmt::format("{}mean_{}", start, name);
      return std::ranges::any_of(rows, [&](const Row& row) { return row.numbers.contains(heading); });
    };
    for (const auto& column : number_columns(has_map)) headings.push_back(start + column.first);
  }
  std::ranges::move(found.derived, std::back_inserter(headings));
  return headings;
}

/// A sheet's column that has the heading of one of the table's own gets another.
std::map<std::string, std::string> carried_cells(const TableEntry& entry, const std::set<std::string>& own,
                                                 std::vector<std::string>& headings) {
  std::map<std::string, std::string> cells;
  for (const auto& [given, cell] : entry.cells.value_or(CarriedCells())) {
    const std::string heading = own.contains(lowercase(given)) ? "sheet_" + given : given;
    if (heading != "condition" && std::ranges::count(headings, heading) == 0) headings.push_back(heading);
    cells[heading] = cell;
  }
  return cells;
}

std::vector<TableEntry> merged(std::vector<TableEntry> earlier, std::span<const TableEntry> entries) {
  const bool was_sorted = std::ranges::is_sorted(earlier, is_naturally_before, &TableEntry::result) &&
                          std::ranges::is_sorted(entries, is_naturally_before, &TableEntry::result);
  std::map<std::string, size_t> places;
  for (size_t place = 0; place < earlier.size(); ++place) places[lowercase(earlier[place].result)] = place;
  std::vector<TableEntry> own(entries.begin(), entries.end());
  for (TableEntry& entry : own) {
    const auto place = places.find(lowercase(entry.result));
    if (place == places.end()) {
      earlier.push_back(entry);
      continue;
    }
    if (!entry.cells) entry.cells = earlier[place->second].cells;
    earlier[place->second] = entry;
  }
  if (own.size() == earlier.size()) return own;
  if (was_sorted) std::ranges::sort(earlier, is_naturally_before, &TableEntry::result);
  return earlier;
}

}  // namespace

BatchTable::BatchTable(const fs::path& folder, bool replace) : path_(folder / "summary.csv"), replace_(replace) {
  const OutputFile is_free(path_, replace || is_ours());
}

bool BatchTable::is_ours() const {
  if (!is_sheet_of_files(path_)) return false;
  // Also after a spreadsheet has saved it in its own way.
  const std::string head = InputFile(path_).head(1 << 14);
  const size_t shift = head.find("shift_ns");
  return head.find("condition") < shift && shift < head.find("drift_ns") && head.find("drift_ns") != std::string::npos;
}

std::vector<TableEntry> BatchTable::read_entries() const {
  if (!is_ours()) return {};
  const Sheet sheet = read_sheet_of_files(path_);
  const auto column = [&](const char* heading) {
    return static_cast<size_t>(std::ranges::find(sheet.headings, heading) - sheet.headings.begin());
  };
  std::vector<TableEntry> entries;
  for (const Sheet::Row& row : sheet.rows) {
    const auto cell = [&](size_t index) { return index < row.cells.size() ? as_typed(row.cells[index]) : ""; };
    TableEntry entry{cell(column("file")), cell(column(kLastOwnColumn)), {}, cell(column("error"))};
    CarriedCells& carried = entry.cells.emplace(CarriedCells{{"condition", cell(column("condition"))}});
    const fs::path result =
        entry.result.empty() ? utf8_path(entry.file).replace_extension(".h5") : utf8_path(entry.result);
    entry.result = to_utf8(result.filename());
    for (size_t index = std::min(column(kLastOwnColumn), column("error")) + 1; index < sheet.headings.size(); ++index) {
      if (sheet.headings[index] != kFirstMessageColumn && sheet.headings[index] != "error")
        carried.emplace_back(as_typed(sheet.headings[index]), cell(index));
    }
    // A result that was deleted takes its row with it.
    if (!entry.error.empty() || fs::exists(path_.parent_path() / result.filename()))
      entries.push_back(std::move(entry));
  }
  return entries;
}

bool BatchTable::update(std::span<const TableEntry> entries) const {
  constexpr double kMostWaitS = 120;
  const NameLock lock(path_, kMostWaitS);
  OutputFile output(path_, true);
  const std::vector<TableEntry> all = merged(read_entries(), entries);
  output.write(to_csv(all));
  output.commit();

  std::vector<std::string> carried{"condition"};
  std::vector<RegionSource> sources;
  for (const TableEntry& entry : all) {
    if (entry.error.empty())
      sources.push_back({entry.file, entry.result, carried_cells(entry, {"file", kLastOwnColumn}, carried)});
  }
  return write_batch_regions(path_.parent_path(), sources, carried, replace_);
}

std::string BatchTable::to_csv(std::span<const TableEntry> entries) const {
  FoundColumns found;
  std::vector<Row> rows;
  rows.reserve(entries.size());
  for (const TableEntry& entry : entries) rows.push_back(read_row(entry, path_.parent_path(), found));
  const std::vector<std::string> numbers = number_headings(rows, found);
  std::set<std::string> own{"file", kLastOwnColumn, kFirstMessageColumn, "error"};
  for (const std::string& heading : numbers) own.insert(lowercase(heading));
  std::vector<std::string> carried;
  std::vector<std::map<std::string, std::string>> cells;
  cells.reserve(entries.size());
  for (const TableEntry& entry : entries) cells.push_back(carried_cells(entry, own, carried));

  CsvWriter table;
  table.text("file").text("condition");
  for (const std::string& heading : numbers) table.text(heading);
  table.text(kLastOwnColumn);
  for (const std::string& heading : carried) table.text(heading);
  table.text(kFirstMessageColumn).text("error").end_row();
  for (size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    table.text(row.entry.file).typed(cells[index]["condition"]);
    for (const std::string& heading : numbers)
      table.number(row.numbers.contains(heading) ? row.numbers.at(heading) : kNoValue);
    table.text(row.entry.result);
    for (const std::string& heading : carried) table.typed(cells[index][heading]);
    table.text(row.warnings).text(row.error).end_row();
  }
  return table.csv();
}

}  // namespace annflim
