#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deploy/io/cube.h"
#include "deploy/io/input_file.h"

namespace annflim {

/// The numbers of a text file, whatever its separator and decimal mark, and the words above them.
struct TextTable {
  std::vector<std::string> preamble;         ///< The lines before the numbers that are not blank.
  std::vector<std::string> headings;         ///< One for each column; empty where there are none.
  std::vector<std::vector<double>> columns;  ///< Of equal length.
  bool had_row_count = false;                ///< A first number that only counted the rows is left out.
};

/// What a kind of table may hold beside its values.
struct TableRules {
  /// Under such a heading, a missing value is 0.
  bool (*is_incidental)(const std::string& heading);
  bool has_names = false;  ///< Words may stand before and between the numbers, and not only after them.
};

/// Throws, naming the line, where a value is missing or no number, or could be read in two ways.
TextTable read_text_table(InputFile& file, const TableRules& rules);

/// Stands for the bytes of an instrument's text that are no UTF-8.
constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

/// Throws unless the file is UTF-8, and within the limits.
std::string read_text(InputFile& file, uint64_t most_bytes = limit::kTextBytes);
/// The lines of a text with any line ends, after its byte order mark.
std::vector<std::string_view> split_lines(std::string_view text);
/// The trimmed cells of a line, without their quotes. A space stands for any run of blanks.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// Whether the values rise in equal steps, as times or indices do, to this fraction of a step.
bool is_even_axis(const std::vector<double>& values, double tolerance = 0.3);

}  // namespace annflim
