#include "deploy/compare/observations.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deploy/core/maps.h"
#include "deploy/io/cube.h"
#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/options/sample_sheet.h"
#include "deploy/report/responses.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPooled = "pooled_";
constexpr std::array<std::string_view, 5> kCircumstances{"pixels", "photons", "fitted_pixels", "mean_effective_radius",
                                                         "supported_components"};

std::optional<size_t> find_column(const Sheet& sheet, const std::string& name) {
  // A sheet's own column has that prefix where annflim has one of its name.
  for (const std::string& wanted : {"sheet_" + name, name}) {
    const auto found = std::ranges::find(sheet.headings, lowercase(trim(wanted)),
                                         [](const std::string& heading) { return lowercase(as_typed(heading)); });
    if (found != sheet.headings.end()) return found - sheet.headings.begin();
  }
  return std::nullopt;
}

std::string cell_in(const Sheet& sheet, const Sheet::Row& row, const std::string& name) {
  const auto column = find_column(sheet, name);
  return column ? as_typed(row.cells[*column]) : "";
}

/// The first release's table names only the data.
std::string result_in(const Sheet& sheet, const Sheet::Row& row) {
  const std::string result = cell_in(sheet, row, "result");
  return result.empty() ? to_utf8(utf8_path(cell_in(sheet, row, "file")).filename().replace_extension(".h5")) : result;
}

/// "nadh.pooled_tau_mean" is the map tau_mean of the channel nadh.
Measure measure_of(const std::string& heading) {
  // Channels and derived maps keep their letter case, unless a spreadsheet has changed it all.
  if (heading.find(kPooled) == std::string::npos && lowercase(heading).find(kPooled) != std::string::npos)
    return measure_of(lowercase(heading));
  const size_t start = heading.rfind('.') + 1;
  if (!heading.substr(start).starts_with(kPooled)) return {heading};
  const std::string map = heading.substr(start + kPooled.size());
  if (map.ends_with("_sigma") || map == "status") return {heading};
  return {heading.substr(0, start) + map, heading.substr(0, start > 0 ? start - 1 : 0), map};
}

bool is_of_response(const std::string& heading) {
  const std::string name = lowercase(heading.substr(heading.rfind('.') + 1));
  return std::ranges::any_of(kResponseFeatures,
                             [&](std::string_view feature) { return name.starts_with(std::string(feature) + "_"); });
}

bool is_usual(const Measure& measure) {
  const auto quantity = find_quantity(measure.map);
  return !measure.map.empty() && quantity != Quantity::kAmplitude && quantity != Quantity::kBackground &&
         quantity != Quantity::kScatter && quantity != Quantity::kDeviance && quantity != Quantity::kEffectiveRadius &&
         quantity != Quantity::kRawPhotons;
}

/// Reads the rows of one table, after those of summary.csv.
class TableReader {
 public:
  TableReader(const Sheet& summary, const StudyDesign& design) : summary_(summary), table_{design} {
    for (const Sheet::Row& row : summary.rows) of_result_[result_in(summary, row)] = &row;
  }

  void add(const Sheet& sheet, const Sheet::Row& row) {
    if (!has_columns_) find_columns(sheet);
    StudyTable::Row own{result_ ? as_typed(row.cells[*result_]) : result_in(sheet, row)};
    const auto file = of_result_.find(own.result);
    if (file != of_result_.end() && error_ && !file->second->cells[*error_].empty()) return;
    if ((exclude_ && excludes_its_row(row.cells[*exclude_])) ||
        (exclude_in_summary_ && file != of_result_.end() &&
         excludes_its_row(file->second->cells[*exclude_in_summary_]))) {
      excluded.push_back(own.result);
      return;
    }
    const auto text_of = [&](const Grouping& grouping) {
      std::string text = grouping.is_in_summary && file == of_result_.end()
                             ? ""
                             : as_typed((grouping.is_in_summary ? *file->second : row).cells[grouping.column]);
      if (sheet.separator != ',' && parse_number(text, ',')) std::ranges::replace(text, ',', '.');
      return text;
    };
    own.condition = text_of(by_);
    if (file != of_result_.end() && by_in_summary_ && text_of({*by_in_summary_, true}) != own.condition)
      regrouped.insert(own.result);
    own.replicate = replicate_ ? text_of(*replicate_) : own.result;
    if (within_) own.level = text_of(*within_);
    if (pair_) own.block = text_of(*pair_);
    if (region_)
      own.region =
          static_cast<uint32_t>(std::clamp<double>(parse_number(row.cells[*region_]).value_or(0), 0, UINT32_MAX));
    table_.rows.push_back(std::move(own));
    for (const auto& [column, values] : numbers_) {
      const std::string& cell = row.cells[column];
      auto number = parse_number(cell);
      if (!number) number = parse_number(cell, ',');
      if (!number && !cell.empty())
        bad_data("{}, line {}: {:?} stands under {}, but is no number", sheet.name, row.line, cell,
                 sheet.headings[column]);
      values->push_back(number.value_or(kNoValue));
    }
  }

  StudyTable release() { return std::move(table_); }

  std::vector<std::string> excluded;  ///< The result of each row that a user has marked.
  std::set<std::string> regrouped;    ///< Those whose condition differs between the two tables.

 private:
  struct Grouping {
    size_t column = 0;
    bool is_in_summary = false;
  };

  Grouping find_grouping(const Sheet& sheet, std::string& name, std::string_view flag) const {
    for (const Sheet* table : {&sheet, &summary_}) {
      const auto column = find_column(*table, name);
      if (!column) continue;
      if (lowercase(table->headings[*column]) == lowercase(name)) name = table->headings[*column];
      return {*column, table != &sheet};
    }
    std::vector<std::string> own{"condition"};
    const auto last_of_ours = std::ranges::find(summary_.headings, "result");
    std::copy_if(last_of_ours, summary_.headings.end(), std::back_inserter(own), [](const std::string& heading) {
      return heading != "result" && heading != "warnings" && heading != "error";
    });
    bad_call("--{} is {:?}, but the results have no such column; the sheet gave them {}", flag, name,
             fmt::join(own, ", "));
  }

  std::vector<size_t> columns_to_compare(const Sheet& sheet) const {
    std::vector<size_t> usual;
    std::vector<std::string> names;
    for (size_t column = 0; column < sheet.headings.size(); ++column) {
      // A sheet may have a column such as rate_ml of its own.
      const std::string& heading = sheet.headings[column];
      if (is_usual(measure_of(heading)) ||
          (is_of_response(heading) && region_ && column > *region_ && column < result_))
        names.push_back(measure_of(sheet.headings[usual.emplace_back(column)]).name);
    }
    std::vector<size_t> asked;
    for (const std::string& name : table_.design.quantities) {
      const size_t before = asked.size();
      for (size_t column = 0; column < sheet.headings.size(); ++column) {
        const Measure measure = measure_of(lowercase(sheet.headings[column]));
        if (lowercase(name) == measure.name || lowercase(name) == measure.map ||
            lowercase(name) == lowercase(sheet.headings[column]))
          asked.push_back(column);
      }
      if (asked.size() == before)
        bad_call("--quantities has {:?}, but takes {}, or another column of {}", name, fmt::join(names, ", "),
                 sheet.name);
    }
    if (!asked.empty()) return asked;
    // What a user has asked for comes before what every fit gives.
    std::ranges::stable_sort(usual, {}, [&](size_t column) {
      const Measure measure = measure_of(sheet.headings[column]);
      if (measure.map.empty()) return measure.name.find("response_") != std::string::npos ? -2 : -1;
      // The parts of cells come after the whole.
      if (measure.channel.ends_with("nucleus") || measure.channel.ends_with("cytoplasm")) return 4;
      const auto quantity = find_quantity(measure.map);
      if (!quantity || (quantity >= Quantity::kShare1 && quantity <= Quantity::kFretEfficiency)) return 0;
      return quantity == Quantity::kG || quantity == Quantity::kS ? 1 : quantity == Quantity::kTauMean ? 2 : 3;
    });
    return usual;
  }

  void find_columns(const Sheet& sheet) {
    result_ = find_column(sheet, "result");
    error_ = find_column(summary_, "error");
    exclude_ = find_column(sheet, kExcludeColumn);
    exclude_in_summary_ = find_column(summary_, kExcludeColumn);
    has_columns_ = true;
    by_ = find_grouping(sheet, table_.design.by, "by");
    by_in_summary_ = find_column(summary_, table_.design.by);
    if (!table_.design.replicate.empty()) replicate_ = find_grouping(sheet, table_.design.replicate, "replicate");
    if (!table_.design.within.empty()) within_ = find_grouping(sheet, table_.design.within, "within");
    if (!table_.design.pair.empty()) pair_ = find_grouping(sheet, table_.design.pair, "pair");
    if (const auto own = std::ranges::find(sheet.headings, "region", lowercase);
        own != sheet.headings.end() && &sheet != &summary_)
      region_ = own - sheet.headings.begin();
    const std::vector<size_t> compared = columns_to_compare(sheet);
    table_.measures.reserve(compared.size());
    for (const size_t column : compared)
      numbers_.emplace_back(column, &table_.measures.emplace_back(measure_of(sheet.headings[column])).values);
    for (size_t column = 0; column < sheet.headings.size(); ++column) {
      const std::string heading = lowercase(sheet.headings[column]);
      if (std::ranges::count(kCircumstances, heading.substr(heading.rfind('.') + 1)) > 0 &&
          !table_.circumstances.contains(heading))
        numbers_.emplace_back(column, &table_.circumstances[heading]);
    }
  }

  const Sheet& summary_;
  StudyTable table_;
  std::map<std::string, const Sheet::Row*> of_result_;
  bool has_columns_ = false;
  std::optional<size_t> result_, region_, error_, exclude_, exclude_in_summary_, by_in_summary_;
  Grouping by_;
  std::optional<Grouping> replicate_, within_, pair_;
  std::vector<std::pair<size_t, std::vector<double>*>> numbers_;  ///< Columns, and where their values go.
};

/// A fit that was interrupted has replaced some results, but not the tables.
void require_current(const Sheet& summary, const fs::path& folder) {
  std::map<std::string, std::optional<std::set<std::string>>> sheets;
  for (const Sheet::Row& row : summary.rows) {
    const std::string sheet = cell_in(summary, row, "listed_in");
    if (!sheets.contains(sheet)) sheets[sheet] = stems_in_sheet(folder / utf8_path(sheet));
    const std::string file = cell_in(summary, row, "file");
    if (const auto& stems = sheets[sheet]; stems && !stems->contains(lowercase(to_utf8(utf8_path(file).stem()))))
      bad_data("{} no longer lists {}, but {} does; run annflim fit on the sheet again, which keeps what is done",
               to_utf8((folder / utf8_path(sheet)).lexically_normal()), file, summary.name);
    const fs::path result = folder / utf8_path(result_in(summary, row)).filename();
    std::optional<std::string> id;
    try {
      id = Hdf5File(result).attributes("/", {kFitId}).text(kFitId);
    } catch (const Error&) {
      continue;  // It is named among the unreadable ones.
    }
    if (id && cell_in(summary, row, "error").empty() && id != lowercase(cell_in(summary, row, kFitId)))
      bad_data("{} is not the fit that {} lists, as after a fit that was interrupted; run that annflim fit again",
               to_utf8(result), summary.name);
  }
}

/// As those of a fit that was interrupted are.
void warn_of_unlisted(const Sheet& summary, const fs::path& folder, Log& log) {
  std::set<std::string> unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".h5") unlisted.insert(to_utf8(entry.path().filename()));
  }
  for (const Sheet::Row& row : summary.rows) unlisted.erase(result_in(summary, row));
  std::erase_if(unlisted, [&](const std::string& name) {
    try {
      return !is_result(folder / utf8_path(name));
    } catch (const Error&) {
      return true;
    }
  });
  if (!unlisted.empty())
    log.diagnose("troubled_files", unlisted.size(), unlisted.size() + summary.rows.size(),
                 "have a result but no row in summary.csv, and are left out", *unlisted.begin());
}

void warn_of_files(const Sheet& summary, const StudyTable& table, const TableReader& reader, Log& log) {
  std::set<std::string> compared(reader.excluded.begin(), reader.excluded.end());
  for (const StudyTable::Row& row : table.rows) compared.insert(row.result);
  std::map<std::string, std::vector<std::string>> by_trouble;
  for (const Sheet::Row& row : summary.rows) {
    const auto cell = [&](const char* name) { return cell_in(summary, row, name); };
    if (!cell("error").empty()) {
      by_trouble["could not be fitted, and are left out"].push_back(
          fmt::format("{} ({})", cell("file"), cell("error")));
    } else if (!compared.contains(result_in(summary, row))) {
      by_trouble["have no row in regions.csv, and are left out"].push_back(cell("file"));
    } else if (reader.regrouped.contains(result_in(summary, row))) {
      by_trouble["have another condition in summary.csv than in regions.csv, which counts"].push_back(cell("file"));
    } else if (!cell("warnings").empty()) {
      by_trouble["were fitted with warnings, which summary.csv lists"].push_back(
          fmt::format("{} ({})", cell("file"), cell("warnings")));
    }
  }
  for (const auto& [trouble, files] : by_trouble)
    log.diagnose("troubled_files", files.size(), summary.rows.size(), trouble, files[0]);
}

}  // namespace

StudyTable read_study_table(const fs::path& folder, const StudyDesign& design, Log& log) {
  if (!fs::is_regular_file(folder / "summary.csv"))
    bad_data("{} is no folder of results, since it has no summary.csv; make one with annflim fit sheet.csv -o FOLDER/",
             to_utf8(folder));
  const Sheet summary = read_sheet_of_files(folder / "summary.csv");
  require_current(summary, folder);
  const bool are_regions = fs::exists(folder / "regions.csv");
  TableReader reader(summary, design);
  if (are_regions) {
    read_sheet_of_files(folder / "regions.csv", limit::kTableBytes,
                        [&](const Sheet& sheet, const Sheet::Row& row) { reader.add(sheet, row); });
  } else {
    for (const Sheet::Row& row : summary.rows) reader.add(summary, row);
  }
  StudyTable table = reader.release();
  table.are_regions = are_regions;
  if (table.rows.empty())
    bad_data("no file in {} has been fitted{}", to_utf8(folder),
             reader.excluded.empty() ? "" : " that is not excluded");
  table.design.excluded_rows = reader.excluded.size();
  if (!reader.excluded.empty())
    log.diagnose("excluded_rows", reader.excluded.size(), reader.excluded.size() + table.rows.size());
  warn_of_files(summary, table, reader, log);
  warn_of_unlisted(summary, folder, log);
  return table;
}

}  // namespace annflim
