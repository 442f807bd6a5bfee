#include "deploy/options/sample_sheet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/text/sheet.h"
#include "deploy/options/channels.h"
#include "deploy/options/value_readers.h"

namespace annflim {
namespace {

struct Column {
  std::string name;                    ///< The setting's, or the heading.
  const OptionSpec* option = nullptr;  ///< Null for "file", and for the user's own.
};

std::string channel_prefix_of(const std::string& setting) {
  return lowercase(setting.substr(0, setting.rfind('.') + 1));
}

/// "mouse.model" is the user's own column, unless something says that "mouse" is a channel.
std::set<std::string> known_channels(const Sheet& sheet, const Options& flags) {
  std::set<std::string> known{""};
  for (const ChannelOptions& channel : channels_of(flags)) known.insert(channel_prefix_of(channel.name + "."));
  for (const std::string& heading : sheet.headings) {
    const std::string name = setting_name(heading);
    if (name.ends_with(".file") || name.ends_with(".channel") || name.ends_with(".detector"))
      known.insert(channel_prefix_of(name));
  }
  return known;
}

/// A spreadsheet that separates cells by something else may write 0,5. But 1,000 is as likely to be a thousand.
std::string with_decimal_points(std::string cell, char separator) {
  const auto is_decimal = [](std::string_view number) {
    if (const size_t unit = number.find_first_not_of("+-0123456789,");
        unit != std::string_view::npos && seconds_in(fmt::format("1{}", number.substr(unit))))
      number = number.substr(0, unit);
    const size_t comma = number.find(',');
    const bool could_be_thousands = comma != std::string_view::npos && comma + 4 == number.size() &&
                                    std::abs(parse_number(number, ',').value_or(0)) >= 1;
    return parse_number(number, ',') && !could_be_thousands;
  };
  if (separator != ',' && std::ranges::all_of(split(cell, ':'), is_decimal)) std::ranges::replace(cell, ',', '.');
  return cell;
}

/// Some settings have names that a user's own columns have too.
bool is_users_own(const OptionSpec& option, size_t column, const Sheet& sheet, const Options& flags) {
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, option.name) > 0;
  };
  const auto is_given = [&](std::string_view name) {
    return flags.has(name) || std::ranges::any_of(sheet.headings, [&](const std::string& heading) {
             return flag_name(heading.substr(0, heading.find_first_of(" (_"))) == name || flag_name(heading) == name;
           });
  };
  if (is_among({"join", "times", "tiles", "parts", "nuclei"})) return true;
  // A scanning microscope's detector has a gain too.
  if (is_among({"gain", "offset", "dark"}))
    return !flags.has(option.name) && !is_given("gates") && !is_given("phase-steps");
  if (option.name == "stimulus") {
    const auto is_time = [&](const Sheet::Row& row) {
      return row.cells[column].empty() || seconds_in(with_decimal_points(row.cells[column], sheet.separator));
    };
    return !(is_given("frames-per-image") || is_given("time")) || !std::ranges::all_of(sheet.rows, is_time);
  }
  // Sizes, and the marks that exclude a file, do not have the form A:B.
  const auto has_colon = [&](const Sheet::Row& row) {
    const std::vector<std::string_view> parts = split(row.cells[column], ':');
    return parts.size() > 1 && (parse_number(parts[0]) || parse_number(parts[0], ','));
  };
  return is_among({"size", kExcludeColumn, "leave-out"}) && std::ranges::none_of(sheet.rows, has_colon);
}

std::vector<Column> columns_of(const Sheet& sheet, const Options& flags) {
  const std::set<std::string> channels = known_channels(sheet, flags);
  std::vector<Column> columns;
  std::set<std::string> seen;
  for (const std::string& heading : sheet.headings) {
    const std::string name = setting_name(heading);
    const OptionSpec* option = channels.contains(channel_prefix_of(name)) ? flags.spec_of(name) : nullptr;
    if (option != nullptr && ((option->commands & command::kFit) == 0 || option->group == "General")) option = nullptr;
    if (option != nullptr && is_users_own(*option, columns.size(), sheet, flags)) option = nullptr;
    const bool is_ours = option != nullptr || name == "file" || name == "condition";
    if (is_ours && !seen.insert(lowercase(name)).second) bad_data("{} has two columns named {}", sheet.name, name);
    std::string own = heading.empty() ? fmt::format("column_{}", columns.size() + 1) : heading;
    if (!is_ours && !seen.insert(own).second) own += fmt::format("_{}", columns.size() + 1);
    columns.push_back({is_ours ? name : own, option});
  }
  return columns;
}

std::string value_of(const OptionSpec& option, const std::string& cell, const Sheet& sheet,
                     const std::filesystem::path& folder) {
  if (names_file(option, cell)) return to_utf8(typed_path(folder, cell));
  if (option.kind == OptionSpec::Kind::kSwitch) {
    const std::string word = lowercase(cell);
    return word == "1" || word == "yes" || word == "x" ? "true" : word == "0" || word == "no" ? "false" : word;
  }
  const bool is_list = option.placeholder.find(',') != std::string_view::npos;
  return is_list ? cell : with_decimal_points(cell, sheet.separator);
}

void note_columns(const Sheet& sheet, const std::vector<Column>& columns, const SheetRow& row, Log& log) {
  std::vector<std::string> settings;
  for (const Column& column : columns) {
    if (column.option != nullptr) settings.push_back(column.name);
  }
  if (!settings.empty()) log.note("{}: settings for each row: {}", sheet.name, fmt::join(settings, ", "));
  std::vector<std::string> carried;
  for (const auto& [heading, cell] : row.carried) {
    if (heading != "condition") carried.push_back(heading);
  }
  if (!carried.empty())
    log.note("{}: no settings, and only carried into the tables: {}", sheet.name, fmt::join(carried, ", "));
}

}  // namespace

bool excludes_its_row(const std::string& cell) {
  constexpr auto kKeeps = std::to_array<std::string_view>({"", "no", "n", "0", "false", "-"});
  return std::ranges::count(kKeeps, lowercase(trim(as_typed(cell)))) == 0;
}

std::vector<SheetRow> read_sample_sheet(const std::filesystem::path& path, const Options& flags, Log& log) {
  const Sheet sheet = read_sheet_of_files(path);
  const std::vector<Column> columns = columns_of(sheet, flags);
  std::vector<bool> is_used(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    is_used[index] = !sheet.headings[index].empty() ||
                     std::ranges::any_of(sheet.rows, [&](const Sheet::Row& row) { return !row.cells[index].empty(); });
  }
  std::vector<SheetRow> rows;
  for (const Sheet::Row& cells : sheet.rows) {
    SheetRow& row = rows.emplace_back(SheetRow{fmt::format("{}, line {}", sheet.name, cells.line)});
    for (size_t index = 0; index < columns.size(); ++index) {
      const auto& [name, option] = columns[index];
      const std::string& cell = cells.cells[index];
      const bool is_file = name == "file" || (option != nullptr && name.ends_with(".file"));
      if (is_file && !cell.empty() && (name == "file" || row.file.empty()))
        row.file = typed_path(path.parent_path(), cell);
      if (option != nullptr && !cell.empty()) {
        std::vector<std::string> values = values_in(*option, cell);
        for (std::string& value : values) value = value_of(*option, value, sheet, path.parent_path());
        row.settings.set(name, values);
      }
      if (option == nullptr && !is_file && is_used[index])
        row.carried.emplace_back(name, with_decimal_points(as_typed(cell), sheet.separator));
    }
    if (row.file.empty()) bad_data("{}: it names no file", row.place);
  }
  rows = join_rows(std::move(rows), sheet, flags, log);
  if (!rows.empty()) note_columns(sheet, columns, rows[0], log);
  return rows;
}

std::optional<std::set<std::string>> stems_in_sheet(const std::filesystem::path& path) {
  std::set<std::string> stems;
  try {
    const Sheet sheet = read_sheet_of_files(path);
    for (const Sheet::Row& row : sheet.rows) {
      for (size_t column = 0; column < row.cells.size(); ++column) {
        if (lowercase(sheet.headings[column]).ends_with("file"))
          stems.insert(lowercase(to_utf8(typed_path({}, row.cells[column]).stem())));
      }
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return stems;
}

}  // namespace annflim
