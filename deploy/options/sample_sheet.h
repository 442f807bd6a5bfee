#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "deploy/diagnostics/log.h"
#include "deploy/io/text/sheet.h"
#include "deploy/options/options.h"

namespace annflim {

/// The cells of a row that are the user's own, by their headings.
using CarriedCells = std::vector<std::pair<std::string, std::string>>;

struct SheetRow {
  std::string place;  ///< The sheet and the line, for a message.
  std::filesystem::path file;
  Options settings;  ///< Those that its cells give.
  CarriedCells carried;
};

/// A column that is named as a setting of `fit`, or as CHANNEL.SETTING, sets that. The others are carried, and named
/// in a note. Paths are relative to the sheet.
std::vector<SheetRow> read_sample_sheet(const std::filesystem::path& path, const Options& flags, Log& log);

/// Rows that differ only in their `time`, or in their `tile_x` and `tile_y`, become one with the settings that join
/// them.
std::vector<SheetRow> join_rows(std::vector<SheetRow> rows, const Sheet& sheet, const Options& flags, Log& log);

/// Of a cell under `exclude`.
bool excludes_its_row(const std::string& cell);

/// The names of the files in a sheet, in lower case and without their endings. Nothing for a folder, or a sheet that
/// cannot be read.
std::optional<std::set<std::string>> stems_in_sheet(const std::filesystem::path& path);

}  // namespace annflim
