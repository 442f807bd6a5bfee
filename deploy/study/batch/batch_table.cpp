#include "deploy/study/batch/batch_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/name_lock.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/study/batch/batch_regions.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

/// The table as it was last written. It tells a row that a user has deleted from one that never was there.
constexpr const char* kWritten = ".summary.csv";

struct Row {
  const TableEntry& entry;
  std::map<std::string, double> numbers;
  std::string warnings, error, fit_id;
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
    const Attributes attributes =
        attributes_of_result(folder / utf8_path(entry.result), {"summary", "sources", kFitId});
    const Json summary = parse_json(attributes.text("summary").value_or(""));
    row.fit_id = attributes.text(kFitId).value_or("");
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
std::map<std::string, std::string> carried_cells(const TableEntry& entry,
                                                 const std::function<bool(const std::string&)>& is_own,
                                                 std::vector<std::string>& headings) {
  std::map<std::string, std::string> cells;
  for (const auto& [given, cell] : entry.cells.value_or(CarriedCells())) {
    const std::string heading = is_own(lowercase(given)) ? "sheet_" + given : given;
    if (heading != "condition" && std::ranges::count(headings, heading) == 0) headings.push_back(heading);
    cells[heading] = cell;
  }
  return cells;
}

std::string csv_of(const std::vector<Row>& rows, const FoundColumns& found) {
  const std::vector<std::string> numbers = number_headings(rows, found);
  std::vector<std::string> carried;
  std::vector<std::map<std::string, std::string>> cells;
  cells.reserve(rows.size());
  for (const Row& row : rows)
    cells.push_back(
        carried_cells(row.entry, [&](const std::string& heading) { return is_own_column(heading, numbers); }, carried));
  std::vector<std::string> added;
  for (size_t index = 0; index < rows.size(); ++index) {
    for (const auto& [heading, cell] : rows[index].entry.remarks) {
      if (std::ranges::count(carried, heading) + std::ranges::count(added, heading) == 0) added.push_back(heading);
      cells[index][heading] = cell;
    }
  }

  CsvWriter table;
  table.text("file").text("condition");
  for (const std::string& heading : numbers) table.text(heading);
  table.text("listed_in").text(kFitId).text("result");
  for (const std::string& heading : carried) table.text(heading);
  table.text("warnings").text("error");
  for (const std::string& heading : added) table.text(heading);
  table.end_row();
  for (size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    table.text(row.entry.file).typed(cells[index]["condition"]);
    for (const std::string& heading : numbers)
      table.number(row.numbers.contains(heading) ? row.numbers.at(heading) : kNoValue);
    table.text(row.entry.listed_in).text(row.fit_id).text(row.entry.result);
    for (const std::string& heading : carried) table.typed(cells[index][heading]);
    table.text(row.warnings).text(row.error);
    for (const std::string& heading : added) table.typed(cells[index][heading]);
    table.end_row();
  }
  return table.take();
}

std::vector<Row> read_rows(std::span<const TableEntry> entries, const fs::path& folder, FoundColumns& found) {
  std::vector<Row> rows;
  rows.reserve(entries.size());
  for (const TableEntry& entry : entries) rows.push_back(read_row(entry, folder, found));
  return rows;
}

}  // namespace

BatchTable::BatchTable(const fs::path& folder, bool replace) : path_(folder / "summary.csv"), replace_(replace) {
  const OutputFile is_free(path_, replace || is_batch_summary(path_));
  std::vector<TableEntry> entries = read_table_entries(path_);
  deleted_ = deleted_entries(folder / kWritten, entries);
  entries.insert(entries.end(), deleted_.begin(), deleted_.end());
  for (const TableEntry& entry : entries) {
    if (entry.error.empty()) earlier_results_.insert(entry.result);
  }
}

bool BatchTable::update(std::span<const TableEntry> entries, const std::set<std::string>& listings, Log& log) const {
  constexpr double kMostWaitS = 120;
  const fs::path folder = path_.parent_path();
  const NameLock lock(path_, kMostWaitS);
  OutputFile output(path_, true);
  std::vector<TableEntry> earlier = read_table_entries(path_);
  for (const TableEntry& entry : deleted_) {
    if (std::ranges::count(earlier, entry.result, &TableEntry::result) == 0) earlier.push_back(entry);
  }
  const MergedEntries merged = merge_entries(earlier, entries, listings, folder);
  FoundColumns found;
  const std::vector<Row> rows = read_rows(merged.rows, folder, found);
  OutputFile written(folder / kWritten, true);
  const std::string csv = kByteOrderMark + csv_of(rows, found);
  output.write(csv);
  written.write(csv);
  if (merged.lost_remarks > 0)
    log.diagnose("remarks_without_file", merged.lost_remarks, to_utf8(keep_earlier_table(path_)));

  RegionTableInputs inputs{.carried = {"condition"}};
  const auto is_reserved = [](const std::string& heading) { return heading == "file" || heading == "result"; };
  for (const Row& row : rows) {
    const TableEntry& entry = row.entry;
    if (entry.error.empty())
      inputs.sources.push_back({entry.file, entry.result, carried_cells(entry, is_reserved, inputs.carried),
                                entry.had_row && entry.earlier_fit_id == row.fit_id, entry.earlier_result});
  }
  for (const TableEntry& entry : earlier) carried_cells(entry, is_reserved, inputs.earlier_carried);
  // Each table has marks of its own.
  for (std::vector<std::string>* headings : {&inputs.carried, &inputs.earlier_carried})
    std::erase_if(*headings, [](const std::string& heading) { return lowercase(heading) == kExcludeColumn; });
  const std::unique_ptr<OutputFile> regions = draft_batch_regions(folder, inputs, replace_, log);
  // The summary is last, since `compare` goes by it to tell that the tables are current.
  if (regions) regions->commit();
  output.commit();
  written.commit();
  if (!merged.departed.empty()) {
    constexpr size_t kMostNamed = 20;
    const auto named = std::span(merged.departed).first(std::min(merged.departed.size(), kMostNamed));
    log.diagnose("results_left", fmt::format("{}{}", fmt::join(named, ", "),
                                             named.size() < merged.departed.size()
                                                 ? fmt::format(" and {} more", merged.departed.size() - named.size())
                                                 : ""));
  }
  return regions != nullptr;
}

void BatchTable::mark_deleted_rows(Log& log) const {
  std::vector<TableEntry> rows = read_table_entries(path_);
  rows.insert(rows.end(), deleted_.begin(), deleted_.end());
  if (!rows.empty()) update(rows, {}, log);
}

std::string BatchTable::to_csv(std::span<const TableEntry> entries) const {
  FoundColumns found;
  const std::vector<Row> rows = read_rows(entries, path_.parent_path(), found);
  return csv_of(rows, found);
}

}  // namespace annflim
