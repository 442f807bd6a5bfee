#include "deploy/io/text/sheet.h"

#include <algorithm>
#include <optional>

#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/text_table.h"

namespace annflim {
namespace {

struct Header {
  size_t line;
  char separator;
};

std::optional<Header> find_header(const std::vector<std::string_view>& lines) {
  const auto names_files = [](const std::string& cell) {
    return cell == "file" || (cell.ends_with(".file") && cell.find_first_of("\t;,| ") == std::string::npos);
  };
  for (size_t line = 0; line < std::min<size_t>(lines.size(), 30); ++line) {
    for (const char separator : {'\t', ';', ',', '|'}) {
      const std::vector<std::string> cells = split_cells(lowercase(lines[line]), separator);
      if (std::ranges::any_of(cells, names_files)) return Header{line, cells.size() > 1 ? separator : '\t'};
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

}  // namespace

bool is_sheet_of_files(const std::filesystem::path& path) {
  const std::string ending = lowercase(to_utf8(path.extension()));
  if ((ending != ".csv" && ending != ".tsv" && ending != ".txt") || !std::filesystem::is_regular_file(path))
    return false;
  return find_header(split_lines(InputFile(path).head(1 << 14))).has_value();
}

std::filesystem::path typed_path(const std::filesystem::path& folder, std::string text) {
  if (std::error_code absent; !std::filesystem::exists(folder / utf8_path(text), absent))
    std::ranges::replace(text, '\\', '/');
  return folder / utf8_path(text);
}

Sheet read_sheet_of_files(const std::filesystem::path& path) {
  std::vector<Sheet::Row> rows;
  Sheet sheet = read_sheet_of_files(path, limit::kTextBytes,
                                    [&](const Sheet& /*head*/, Sheet::Row row) { rows.push_back(std::move(row)); });
  sheet.rows = std::move(rows);
  return sheet;
}

Sheet read_sheet_of_files(const std::filesystem::path& path, uint64_t most_bytes,
                          const std::function<void(const Sheet&, Sheet::Row)>& visit) {
  InputFile file(path);
  const std::string text = read_text(file, most_bytes);
  const std::vector<std::string_view> lines = split_lines(text);
  const std::optional<Header> header = find_header(lines);
  if (!header) bad_data("{} has no column named file", file.name());
  const char separator = header->separator;
  size_t line = header->line;
  Sheet sheet{file.name(), separator, split_cells(row_from(lines, line, separator, file.name()), separator)};
  while (++line < lines.size()) {
    std::vector<std::string> cells = split_cells(row_from(lines, line, separator, file.name()), separator);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty()) continue;
    if (cells.size() > sheet.headings.size())
      bad_data("{}, line {}: it has more cells than there are headings", file.name(), line + 1);
    cells.resize(sheet.headings.size());
    visit(sheet, {line + 1, std::move(cells)});
  }
  return sheet;
}

}  // namespace annflim
