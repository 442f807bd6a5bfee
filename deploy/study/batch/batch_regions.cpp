#include "deploy/study/batch/batch_regions.h"

#include <algorithm>

#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/io/text/text_table.h"
#include "deploy/study/batch/region_remarks.h"
#include "deploy/study/batch/table_rows.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

std::string table_in(const fs::path& result) {
  try {
    return region_table_of_result(result);
  } catch (const Error&) {
    return "";  // summary.csv names the fault.
  }
}

/// Those of all tables. Empty if there is none. `rows` gets each one's number of them.
std::vector<std::string> headings_of(const fs::path& folder, std::span<const RegionSource> sources,
                                     std::vector<size_t>& rows) {
  std::vector<std::string> headings;
  for (const RegionSource& source : sources) {
    const std::string csv = table_in(folder / utf8_path(source.result));
    rows.push_back(std::max<ptrdiff_t>(std::ranges::count(csv, '\n'), 1) - 1);
    if (csv.empty()) continue;
    if (headings.empty()) headings = {"region", "name"};
    for (std::string& heading : split_cells(csv.substr(0, csv.find('\n')), ',')) {
      if (std::ranges::count(headings, heading) == 0) headings.push_back(std::move(heading));
    }
  }
  return headings;
}

void add_rows(const std::string& csv, const RegionSource& source, const std::vector<std::string>& carried,
              const std::vector<std::string>& headings, RegionRemarks& remarks, CsvWriter& table) {
  const std::vector<std::string_view> lines = split_lines(csv);
  if (csv.empty() || lines.empty()) return;
  const std::vector<std::string> own = split_cells(lines[0], ',');
  std::vector<size_t> places(headings.size());
  std::ranges::transform(headings, places.begin(),
                         [&](const std::string& heading) { return std::ranges::find(own, heading) - own.begin(); });
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (line.empty()) continue;
    const std::vector<std::string> cells = split_cells(line, ',');
    table.text(source.file);
    for (const std::string& heading : carried)
      table.typed(source.cells.contains(heading) ? source.cells.at(heading) : "");
    for (size_t column = 0; column < headings.size(); ++column) {
      const std::string cell = places[column] < cells.size() ? as_typed(cells[places[column]]) : "";
      headings[column] == "name" ? table.text(cell) : cell.empty() ? table.number(NAN) : table.typed(cell);
    }
    table.text(source.result);
    const auto cell_under = [&](const char* heading) {
      const auto place = static_cast<size_t>(std::ranges::find(own, heading) - own.begin());
      return place < cells.size() ? cells[place] : "";
    };
    if (!remarks.headings().empty()) {
      for (const std::string& cell :
           remarks.take_cells(source.result, RegionPlace::of(cell_under), source.is_unchanged))
        table.typed(cell);
    }
    table.end_row();
  }
}

}  // namespace

bool is_table_of_regions(const fs::path& path) {
  if (!is_sheet_of_files(path)) return false;
  const std::string head = InputFile(path).head(1 << 14);
  return head.find("region") < head.find("pooled_status") && head.find("pooled_status") != std::string::npos;
}

std::unique_ptr<OutputFile> draft_batch_regions(const fs::path& folder, const RegionTableInputs& inputs, bool replace,
                                                Log& log) {
  const auto& [sources, carried, earlier_carried] = inputs;
  const fs::path path = folder / kBatchRegions;
  const bool is_ours = is_table_of_regions(path);
  std::vector<size_t> rows;
  const std::vector<std::string> headings = headings_of(folder, sources, rows);
  std::set<std::string> known;
  for (const std::vector<std::string>* some : {&headings, &carried, &earlier_carried}) {
    for (const std::string& heading : *some) known.insert({lowercase(heading), "sheet_" + lowercase(heading)});
  }
  RegionRemarks remarks;
  if (is_ours) remarks = {path, [&](const std::string& heading) { return known.contains(lowercase(heading)); }};
  // A table with a user's work in it is moved aside, so that no comparison reads it.
  const auto keep_earlier = [&](const std::string& whose) {
    log.diagnose("remarks_without_region", whose, to_utf8(keep_earlier_table(path)));
  };
  if (headings.empty() && is_ours) {
    if (!remarks.headings().empty()) keep_earlier("the");
    fs::remove(path);
  }
  if (headings.empty() || (!is_ours && !replace && fs::exists(path))) return nullptr;
  for (size_t index = 0; index < sources.size(); ++index) {
    if (sources[index].is_unchanged && remarks.lacks_rows(sources[index].result, rows[index]))
      remarks.add_exclude_column();
  }

  auto output = std::make_unique<OutputFile>(path, true);
  output->write(kByteOrderMark);
  CsvWriter table;
  table.text("file");
  for (const std::string& heading : carried)
    table.text(std::ranges::count(headings, lowercase(heading), lowercase) > 0 ? "sheet_" + heading : heading);
  for (const std::string& heading : headings) table.text(heading);
  table.text("result");
  for (const std::string& heading : remarks.headings()) table.text(heading);
  table.end_row();
  for (const RegionSource& source : sources) {
    if (!source.earlier_result.empty()) remarks.rename(source.earlier_result, source.result);
    add_rows(table_in(folder / utf8_path(source.result)), source, carried, headings, remarks, table);
    output->write(table.take());
  }
  if (const size_t left = remarks.count_left(); left > 0) keep_earlier(std::to_string(left));
  return output;
}

}  // namespace annflim
