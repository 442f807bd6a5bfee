#include "deploy/study/batch/batch_regions.h"

#include <algorithm>

#include "deploy/io/results/result_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/io/text/text_table.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

std::string table_in(const fs::path& result) {
  try {
    return ResultReader(result).region_table();
  } catch (const Error&) {
    return "";  // summary.csv names the fault.
  }
}

/// Those of all tables. Empty if there is none.
std::vector<std::string> headings_of(const fs::path& folder, std::span<const RegionSource> sources) {
  std::vector<std::string> headings;
  for (const RegionSource& source : sources) {
    const std::string csv = table_in(folder / utf8_path(source.result));
    if (csv.empty()) continue;
    if (headings.empty()) headings = {"region", "name"};
    for (std::string& heading : split_cells(csv.substr(0, csv.find('\n')), ',')) {
      if (std::ranges::count(headings, heading) == 0) headings.push_back(std::move(heading));
    }
  }
  return headings;
}

void add_rows(const std::string& csv, const RegionSource& source, const std::vector<std::string>& carried,
              const std::vector<std::string>& headings, CsvWriter& table) {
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
    table.text(source.result).end_row();
  }
}

}  // namespace

bool is_table_of_regions(const fs::path& path) {
  if (!is_sheet_of_files(path)) return false;
  const std::string head = InputFile(path).head(1 << 14);
  return head.find("region") < head.find("pooled_status") && head.find("pooled_status") != std::string::npos;
}

bool write_batch_regions(const fs::path& folder, std::span<const RegionSource> sources,
                         const std::vector<std::string>& carried, bool replace) {
  const fs::path path = folder / kBatchRegions;
  const bool is_ours = is_table_of_regions(path);
  const std::vector<std::string> headings = headings_of(folder, sources);
  if (headings.empty() && is_ours) fs::remove(path);
  if (headings.empty() || (!is_ours && !replace && fs::exists(path))) return false;

  OutputFile output(path, true);
  CsvWriter table;
  table.text("file");
  for (const std::string& heading : carried)
    table.text(std::ranges::count(headings, lowercase(heading), lowercase) > 0 ? "sheet_" + heading : heading);
  for (const std::string& heading : headings) table.text(heading);
  table.text("result").end_row();
  for (const RegionSource& source : sources) {
    add_rows(table_in(folder / utf8_path(source.result)), source, carried, headings, table);
    output.write(table.take());
  }
  output.commit();
  return true;
}

}  // namespace annflim
