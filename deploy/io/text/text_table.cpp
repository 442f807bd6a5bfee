#include "deploy/io/text/text_table.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "deploy/core/error.h"
#include "deploy/core/interval.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

struct Dialect {
  char separator;
  char decimal_mark;
};

// Where several read equally many rows, the first wins. Only commas can be read in two ways; see `resolve_commas`.
constexpr std::array<Dialect, 10> kDialects{{{'\t', '.'},
                                             {';', '.'},
                                             {',', '.'},
                                             {' ', '.'},
                                             {'|', '.'},
                                             {'\t', ','},
                                             {';', ','},
                                             {' ', ','},
                                             {'|', ','},
                                             {',', ','}}};

constexpr size_t kMostLines = 1 << 20;
constexpr size_t kMostCells = 1 << 23;

struct Text {
  std::vector<std::string_view> lines;
  std::string name;
  TableRules rules;
};

struct Row {
  size_t line;  ///< From 1.
  std::string_view text;
  std::vector<std::string> cells;  ///< Without the empty ones at its end.
  bool is_numeric;
};

/// A number with the other decimal mark is none.
bool is_word(const std::string& cell) { return cell.find_first_not_of("0123456789.,+-eE ") != std::string::npos; }

/// Words to the right of a time and a count are remarks. One in place of a value leaves its row short, which is
/// refused.
void drop_remarks(std::vector<std::string>& cells, Dialect dialect) {
  const auto is_number = [&](const std::string& cell) { return parse_number(cell, dialect.decimal_mark).has_value(); };
  if (dialect.separator == ' ' || cells.size() < 3 || !is_number(cells[0]) || !is_number(cells[1])) return;
  while (cells.size() > 2 && (cells.back().empty() || is_word(cells.back()))) cells.pop_back();
}

/// Empties the words in a row with two numbers or more. Between blanks, only a first word is a name, and the next one
/// starts a remark.
void drop_names(std::vector<std::string>& cells, Dialect dialect) {
  std::vector<std::string> kept(
      cells.begin(), dialect.separator == ' ' ? std::find_if(cells.begin() + 1, cells.end(), is_word) : cells.end());
  std::ranges::replace_if(kept, is_word, "");
  if (std::ssize(kept) - std::ranges::count(kept, "") < 2) return;
  while (kept.back().empty()) kept.pop_back();
  cells = std::move(kept);
}

std::vector<Row> read_rows(const Text& text, Dialect dialect) {
  std::vector<Row> rows;
  size_t all_cells = 0;
  for (size_t index = 0; index < text.lines.size(); ++index) {
    std::vector<std::string> cells = split_cells(text.lines[index], dialect.separator);
    all_cells += cells.size();
    if (all_cells > kMostCells) bad_data("{} has more values than the limit of {}", text.name, kMostCells);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty()) continue;
    (text.rules.has_names ? drop_names : drop_remarks)(cells, dialect);
    const bool is_numeric = std::ranges::all_of(cells, [&](const std::string& cell) {
      return cell.empty() || parse_number(cell, dialect.decimal_mark).has_value();
    });
    rows.push_back({index + 1, trim(text.lines[index]), std::move(cells), is_numeric});
  }
  return rows;
}

Dialect best_dialect(const Text& text) {
  Dialect best = kDialects[0];
  ptrdiff_t most = 0;
  for (const Dialect dialect : kDialects) {
    const ptrdiff_t numeric = std::ranges::count_if(read_rows(text, dialect), &Row::is_numeric);
    if (numeric <= most) continue;
    most = numeric;
    best = dialect;
  }
  return best;
}

/// The runs of numeric rows. A lone row under a '#' line is the value of a setting, as PicoQuant writes them.
std::vector<IndexRange> find_blocks(const std::vector<Row>& rows) {
  std::vector<IndexRange> blocks;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (!rows[index].is_numeric) continue;
    if (blocks.empty() || blocks.back().end != index) blocks.push_back({index, index});
    ++blocks.back().end;
  }
  std::erase_if(blocks, [&](IndexRange block) {
    return block.size() == 1 && block.begin > 0 && rows[block.begin - 1].text.starts_with('#');
  });
  return blocks;
}

[[noreturn]] void refuse_row(const Row& row, std::string_view file_name) {
  bad_data("{}, line {}: {:?} stands among the numbers but is not a row of them; mend or delete it", file_name,
           row.line, row.text.substr(0, 60));
}

/// Words may stand before and after the numbers, but not in place of some.
void check_surroundings(const std::vector<Row>& rows, const std::vector<IndexRange>& blocks, Dialect dialect,
                        std::string_view file_name) {
  for (size_t index = 1; index < blocks.size(); ++index) {
    // Becker & Hickl's export puts each channel in a block of its own.
    const Row& between = rows[blocks[index - 1].end];
    if (!between.text.starts_with('*') || blocks[index].size() != blocks[0].size()) refuse_row(between, file_name);
  }
  const size_t width = rows[blocks[0].begin].cells.size();
  for (const size_t index : {blocks.front().begin - 1, blocks.back().end}) {
    if (index >= rows.size() || width < 2 || rows[index].cells.size() != width) continue;
    // Channels may be headed by their numbers.
    const std::string first = lowercase(rows[index].cells[0]);
    if (first.starts_with('t') || first.starts_with("bin") || first.starts_with("chan") || first.starts_with("# ") ||
        first.starts_with("#t"))
      continue;
    const auto is_number = [&](const std::string& cell) {
      return parse_number(cell, dialect.decimal_mark).has_value();
    };
    if (is_number(first) ||
        (!first.ends_with(':') && std::all_of(rows[index].cells.begin() + 1, rows[index].cells.end(), is_number)))
      refuse_row(rows[index], file_name);
  }
}

/// "1,234" among plain numbers below 1000 is as likely to be a thousand as a fraction.
void check_thousands(std::span<const Row> rows, size_t column, char mark, std::string_view file_name) {
  const Row* marked = nullptr;
  bool has_plain = false;
  for (const Row& row : rows) {
    const std::string& cell = row.cells[column];
    const size_t at = cell.find(mark);
    if (at == std::string::npos ? cell.size() > 3 : at + 4 != cell.size() || at > 3 || cell[0] == '0') return;
    has_plain |= at == std::string::npos;
    if (at != std::string::npos && marked == nullptr) marked = &row;
  }
  if (marked != nullptr && has_plain) {
    bad_data(
        "{}, line {}: {:?} could have a decimal mark or a thousands separator; save the file without thousands "
        "separators",
        file_name, marked->line, marked->cells[column]);
  }
}

void add_columns(std::span<const Row> rows, const Row* above, Dialect dialect, const Text& text, TextTable& table) {
  const size_t width =
      std::ranges::max_element(rows, {}, [](const Row& row) { return row.cells.size(); })->cells.size();
  if (width * rows.size() > kMostCells) bad_data("{} has more values than the limit of {}", text.name, kMostCells);
  // Further headings are those of remarks. Between blanks, they could as well be the words of a title.
  const bool has_headings =
      above != nullptr && (above->cells.size() == width || (above->cells.size() > width && dialect.separator != ' '));
  for (size_t column = 0; column < width; ++column) {
    const std::string heading = has_headings ? above->cells[column] : "";
    const auto is_missing = [&](const Row& row) { return column >= row.cells.size() || row.cells[column].empty(); };
    if (std::ranges::all_of(rows, is_missing)) continue;
    const auto gap = std::ranges::find_if(rows, is_missing);
    if (gap != rows.end() && (heading.empty() || !text.rules.is_incidental(heading))) {
      bad_data("{}, line {}: {:?} has no value in column {}, which other rows have", text.name, gap->line,
               gap->text.substr(0, 60), column + 1);
    }
    std::vector<double>& values = table.columns.emplace_back();
    for (const Row& row : rows)
      values.push_back(is_missing(row) ? 0 : parse_number(row.cells[column], dialect.decimal_mark).value_or(0));
    if (gap == rows.end() && !is_even_axis(values)) check_thousands(rows, column, dialect.decimal_mark, text.name);
    table.headings.push_back(heading);
  }
}

/// In one column whose length is a power of two, such a number is the first bin's count by chance.
bool starts_with_row_count(std::span<const Row> rows) {
  constexpr size_t kLeastRows = 8;
  return rows.size() > kLeastRows && rows[0].cells.size() == 1 &&
         parse_number(rows[0].cells[0]) == static_cast<double>(rows.size() - 1) &&
         (rows[1].cells.size() > 1 || !std::has_single_bit(rows.size()));
}

TextTable read_table(const Text& text, Dialect dialect) {
  const std::vector<Row> rows = read_rows(text, dialect);
  const std::vector<IndexRange> blocks = find_blocks(rows);
  if (blocks.empty())
    bad_data("{} is not a decay: it has no rows of numbers, nor is it a binary format that annflim reads", text.name);
  TextTable table;
  for (size_t index = 0; index < blocks[0].begin; ++index) table.preamble.emplace_back(rows[index].text);
  table.had_row_count = starts_with_row_count(std::span(rows).subspan(blocks[0].begin, blocks[0].size()));
  check_surroundings(rows, blocks, dialect, text.name);
  for (const IndexRange block : blocks) {
    const size_t skipped = table.had_row_count ? 1 : 0;
    add_columns(std::span(rows).subspan(block.begin + skipped, block.size() - skipped),
                block.begin > 0 ? &rows[block.begin - 1] : nullptr, dialect, text, table);
  }
  return table;
}

/// "12,5" in every row is two columns if one of them is an axis or they have headings, and else may be one.
TextTable resolve_commas(TextTable table, const Text& text) {
  if (table.columns.size() != 2 || !table.headings[1].empty() || is_even_axis(table.columns[0]) ||
      is_even_axis(table.columns[1]))
    return table;
  bool has_leading_zero = false;
  for (const Row& row : read_rows(text, {',', '.'})) {
    if (!row.is_numeric) continue;
    if (row.text.find_first_of(". \"") != std::string_view::npos) return table;
    has_leading_zero |= row.cells.back().size() > 1 && row.cells.back()[0] == '0';
  }
  if (!has_leading_zero) {
    bad_data("{}: its commas could be decimal marks or could separate two columns; add headings, or use decimal points",
             text.name);
  }
  return read_table(text, {';', ','});
}

std::string read_bytes(InputFile& file, uint64_t most_bytes) {
  std::string text = file.read_all(most_bytes, "text");
  size_t lines = 0;
  for (size_t at = 0; at < text.size(); ++lines) {
    const size_t end = std::min(text.find_first_of("\r\n", at), text.size());
    if (end - at > limit::kLineBytes)
      bad_data("{}, line {}: it has {} bytes, past the limit of {} MiB for a line", file.name(), lines + 1, end - at,
               limit::kLineBytes >> 20U);
    if (lines == kMostLines) bad_data("{} has more lines than the limit of {}", file.name(), kMostLines);
    at = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return text;
}

/// A row of numbers with a replaced byte in it could pass for a title or a remark.
void require_whole_numbers(const Text& text) {
  const std::string allowed = "0123456789.,;|+-eE \t\"" + std::string(kReplacement);
  for (size_t index = 0; index < text.lines.size(); ++index) {
    const std::string_view line = text.lines[index];
    const size_t at = line.find(kReplacement);
    if (at != std::string_view::npos && line.find_first_not_of(allowed) == std::string_view::npos &&
        line.find_first_of("0123456789", at) == at + kReplacement.size())
      bad_data("{}, line {}: a number holds a byte that is not UTF-8; open the file, and save it as UTF-8", text.name,
               index + 1);
  }
}

}  // namespace

std::vector<std::string_view> split_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '"' && is_quoted && line.substr(at).starts_with("\"\"")) {
      cells.back() += line[++at];
    } else if (letter == '"' && (is_quoted || trim(cells.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == separator || (separator == ' ' && letter == '\t'))) {
      if (separator != ' ' || !cells.back().empty()) cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

bool is_even_axis(const std::vector<double>& values, double tolerance) {
  if (values.size() < 3) return false;
  const double step = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
  for (size_t index = 0; index < values.size(); ++index) {
    if (!(std::abs(values[index] - values.front() - static_cast<double>(index) * step) < tolerance * step))
      return false;
  }
  return true;
}

std::string read_text(InputFile& file, uint64_t most_bytes) {
  std::string text = read_bytes(file, most_bytes);
  if (!utf8::is_valid(text)) bad_data("{} is not text in UTF-8; open it, and save it as UTF-8", file.name());
  return text;
}

TextTable read_text_table(InputFile& file, const TableRules& rules) {
  const std::string bytes = utf8::replace_invalid(read_bytes(file, limit::kTextBytes));
  const Text text{split_lines(bytes), file.name(), rules};
  const Dialect dialect = best_dialect(text);
  TextTable table = read_table(text, dialect);
  require_whole_numbers(text);
  return dialect.separator == ',' ? resolve_commas(std::move(table), text) : table;
}

}  // namespace annflim
