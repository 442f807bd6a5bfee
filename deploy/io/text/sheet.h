#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace annflim {

/// A table of files as a spreadsheet saves it: with any separator, and any titles above its headings.
struct Sheet {
  struct Row {
    size_t line;                     ///< From 1.
    std::vector<std::string> cells;  ///< One for each heading.
  };

  std::string name;
  char separator;
  std::vector<std::string> headings;
  std::vector<Row> rows;  ///< Without the empty ones.
};

/// By its ending, and by a heading "file" or "CHANNEL.file".
bool is_sheet_of_files(const std::filesystem::path& path);
/// Throws, naming the line, on a row that is longer than the headings or leaves a quote open.
Sheet read_sheet_of_files(const std::filesystem::path& path);

/// The same for a table too long to hold: each row goes to `visit`, and the sheet that it is given has none.
Sheet read_sheet_of_files(const std::filesystem::path& path, uint64_t most_bytes,
                          const std::function<void(const Sheet&, Sheet::Row)>& visit);

/// A path as someone has typed it into a file in `folder`, perhaps with the backslashes of Windows.
std::filesystem::path typed_path(const std::filesystem::path& folder, std::string text);

}  // namespace annflim
