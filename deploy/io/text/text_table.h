#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace annflim {

/// The numbers of a text file, whatever its separator and decimal mark, and the words above them.
struct TextTable {
  std::vector<std::string> preamble;         ///< The lines before the numbers that are not blank.
  std::vector<std::string> headings;         ///< One for each column; empty where there are none.
  std::vector<std::vector<double>> columns;  ///< Of equal length.
};

/// Throws, naming the line, where a value is missing or no number, or could be read in two ways.
TextTable parse_text_table(std::string_view text, std::string_view file_name);

/// The lines of a text with any line ends, after its byte order mark.
std::vector<std::string_view> split_lines(std::string_view text);
/// The trimmed cells of a line, without their quotes. A space stands for any run of blanks.
std::vector<std::string> split_cells(std::string_view line, char separator);

/// Whether the values rise in equal steps, as times or indices do, to the digits that were printed.
bool is_even_axis(const std::vector<double>& values);

}  // namespace annflim
