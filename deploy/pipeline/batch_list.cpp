#include "deploy/pipeline/batch_list.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/text_table.h"

namespace annflim {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> kColumns{"file", "condition", "mask", "regions", "irf"};

struct SheetHeader {
  size_t line;
  char separator;
  std::map<std::string, size_t> columns;
};

/// The first line with a cell "file". Columns of other names are the user's own.
std::optional<SheetHeader> find_header(const std::vector<std::string_view>& lines, const std::string& name) {
  for (size_t line = 0; line < std::min<size_t>(lines.size(), 30); ++line) {
    for (const char separator : {'\t', ';', ',', '|'}) {
      const std::vector<std::string> cells = split_cells(lowercase(lines[line]), separator);
      if (std::ranges::count(cells, "file") == 0) continue;
      SheetHeader header{line, cells.size() > 1 ? separator : '\t', {}};
      for (size_t column = 0; column < cells.size(); ++column) {
        if (std::ranges::count(kColumns, cells[column]) > 0 && !header.columns.emplace(cells[column], column).second)
          bad_data("{} has two columns named {}", name, cells[column]);
      }
      return header;
    }
  }
  return std::nullopt;
}

/// A quoted cell may hold line breaks. Leaves `line` at the row's last.
std::string row_from(const std::vector<std::string_view>& lines, size_t& line, char separator,
                     const std::string& name) {
  constexpr size_t kMostLines = 100;
  const size_t first = line;
  std::string row(lines[line]);
  // Within quotes, one more separator starts no cell.
  while (split_cells(row + separator, separator).size() == split_cells(row, separator).size()) {
    if (++line == std::min(lines.size(), first + kMostLines))
      bad_data("{}, line {}: a quote is never closed", name, first + 1);
    row += ' ';
    row += lines[line];
  }
  return row;
}

void add_sheet(const fs::path& path, const Options& options, std::vector<BatchItem>& items) {
  InputFile file(path);
  const std::string text = file.read_all(limit::kTextBytes, "a sample sheet");
  const std::vector<std::string_view> lines = split_lines(text);
  const SheetHeader header = find_header(lines, file.name()).value_or(SheetHeader{lines.size()});
  const size_t width = split_cells(lines.at(header.line), header.separator).size();
  for (size_t line = header.line + 1; line < lines.size(); ++line) {
    std::vector<std::string> cells =
        split_cells(row_from(lines, line, header.separator, file.name()), header.separator);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty()) continue;
    const auto cell = [&](const std::string& name) {
      const auto column = header.columns.find(name);
      return column != header.columns.end() && column->second < cells.size() ? cells[column->second] : "";
    };
    if (cell("file").empty() || cells.size() > width)
      bad_data("{}, line {}: it names no file, or has more cells than there are headings", file.name(), line + 1);
    BatchItem item{path.parent_path() / utf8_path(cell("file")), cell("condition"), options};
    for (const char* name : {"mask", "regions", "irf"}) {
      if (!cell(name).empty())
        item.options.set(
            name, lowercase(cell(name)) == "auto" ? cell(name) : to_utf8(path.parent_path() / utf8_path(cell(name))));
    }
    items.push_back(std::move(item));
  }
}

}  // namespace

std::vector<fs::path> data_files_in(const fs::path& folder, const Options& options) {
  // Text and TIFF files are as likely to be notes, masks or results; name those one by one.
  constexpr std::array<std::string_view, 7> kEndings{".sdt", ".ptu", ".pt3", ".phu", ".bin", ".ics", ".npy"};
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code absent;
    const auto is_it = [&](const char* flag) {
      return fs::equivalent(entry.path(), options.path(flag).value_or(""), absent);
    };
    const bool is_data = std::ranges::count(kEndings, lowercase(to_utf8(entry.path().extension()))) > 0 &&
                         !to_utf8(entry.path().filename()).starts_with('.');
    if (is_data && !is_it("irf") && !is_it("reference")) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

bool is_sample_sheet(const fs::path& path) {
  const std::string ending = lowercase(to_utf8(path.extension()));
  if ((ending != ".csv" && ending != ".tsv" && ending != ".txt") || !fs::is_regular_file(path)) return false;
  InputFile file(path);
  return find_header(split_lines(file.head(1 << 14)), file.name()).has_value();
}

std::vector<BatchItem> list_batch(std::span<const fs::path> inputs, const Options& options) {
  std::vector<BatchItem> items;
  for (const fs::path& input : inputs) {
    const size_t before = items.size();
    if (fs::is_directory(input)) {
      for (const fs::path& path : data_files_in(input, options)) items.push_back({path, "", options});
    } else if (is_sample_sheet(input)) {
      add_sheet(input, options, items);
    } else {
      items.push_back({input, "", options});
    }
    if (items.size() == before)
      bad_data("{} has no data files in it; of a folder, SDT, PTU, PT3, PHU, .bin, ICS and .npy files are taken",
               to_utf8(input));
  }
  return items;
}

}  // namespace annflim
