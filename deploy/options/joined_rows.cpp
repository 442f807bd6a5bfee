#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/units.h"
#include "deploy/options/sample_sheet.h"
#include "deploy/options/value_readers.h"

namespace annflim {
namespace {

/// Where a row's file lies in its course and in its mosaic.
struct JoinedPlace {
  std::optional<double> time_s, x_um, y_um;
  bool is_excluded = false;
  bool has_other_unit = false;  ///< Its time is not in plain seconds.
  CarriedCells others;
  std::optional<size_t> unread_time;  ///< Which of the others stands under a heading of times, but is none.

  auto numbers() const { return std::tie(time_s, x_um, y_um); }
};

/// The unit that follows the name in a heading such as "Time (min)" or "time_min". Nothing for another heading.
std::optional<std::string> unit_after(std::string_view name, const std::string& heading) {
  std::string text = flag_name(heading);
  if (!text.starts_with(name)) return std::nullopt;
  text.erase(0, name.size());
  if (!text.empty() && text.find_first_of("-([") != 0) return std::nullopt;
  std::erase_if(text, [](char letter) { return std::string_view("-()[]").find(letter) != std::string_view::npos; });
  return text;
}

JoinedPlace joined_place_of(const SheetRow& row) {
  JoinedPlace place;
  for (const auto& [heading, cell] : row.carried) {
    const auto time_unit = unit_after("time", heading);
    const auto length_unit =
        unit_after("tile-x", heading) ? unit_after("tile-x", heading) : unit_after("tile-y", heading);
    const bool is_of_times = time_unit && seconds_in("1" + *time_unit);
    const auto time_s = is_of_times ? seconds_in(parse_number(cell) ? cell + *time_unit : cell) : std::nullopt;
    const auto unit_um = length_unit ? micrometres_in(length_unit->empty() ? "um" : *length_unit) : std::nullopt;
    if (time_s && !place.time_s) {
      place.time_s = time_s;
      place.has_other_unit = !parse_number(cell) || seconds_in("1" + time_unit.value_or("")) != 1;
    } else if (flag_name(heading) == kExcludeColumn) {
      place.is_excluded = excludes_its_row(cell);
    } else if (unit_um && !cell.empty()) {
      const auto number = parse_number(cell);
      if (!number) bad_data("{}: {:?} stands under {}, but is no number", row.place, cell, heading);
      (unit_after("tile-x", heading) ? place.x_um : place.y_um) = *number * *unit_um;
    } else {
      if (is_of_times && !time_s) place.unread_time = place.others.size();
      place.others.emplace_back(heading, cell);
    }
  }
  if (place.x_um.has_value() != place.y_um.has_value()) bad_data("{}: a tile needs both tile_x and tile_y", row.place);
  return place;
}

/// Is the same for the rows of one course or mosaic.
std::string key_of_kind(const SheetRow& row, const JoinedPlace& place) {
  std::string key = fmt::format("{} {}", place.others, place.x_um.has_value());
  for (const auto& [name, values] : row.settings.all())
    key += name.ends_with(".file") ? name : fmt::format("{}{}", name, values);
  return key;
}

SheetRow joined(std::span<const SheetRow> rows, std::span<const JoinedPlace> places,
                const std::vector<size_t>& members) {
  const JoinedPlace& first = places[members[0]];
  SheetRow whole = rows[members[0]];
  std::map<std::string, std::vector<std::string>> parts;
  std::vector<std::string> times;
  std::vector<std::string> tiles;
  for (const size_t member : members) {
    times.push_back(fmt::to_string(places[member].time_s.value_or(0)));
    tiles.push_back(fmt::format("{}:{}", places[member].x_um.value_or(0), places[member].y_um.value_or(0)));
    if (member == members[0]) continue;
    parts["parts"].push_back(to_utf8(rows[member].file));
    for (const auto& [name, values] : rows[member].settings.all()) {
      if (name.ends_with(".file")) parts[name.substr(0, name.rfind('.')) + ".parts"].push_back(values[0]);
    }
  }
  for (auto& [name, files] : parts) whole.settings.set(name, std::move(files));
  const bool is_course = std::ranges::count(times, times[0]) < std::ssize(times);
  const bool is_mosaic = std::ranges::count(tiles, tiles[0]) < std::ssize(tiles);
  whole.settings.set("join", is_course ? "time" : "tiles");
  if (is_course) whole.settings.set("times", fmt::to_string(fmt::join(times, ",")));
  if (is_mosaic) whole.settings.set("tiles", fmt::to_string(fmt::join(tiles, ",")));
  // A mosaic keeps its one time.
  std::erase_if(whole.carried, [&](const auto& cell) {
    return std::ranges::count(first.others, cell) == 0 && flag_name(cell.first) != kExcludeColumn &&
           (is_course || !unit_after("time", cell.first));
  });
  return whole;
}

void require_one_decimal_mark(const Sheet& sheet) {
  for (size_t column = 0; column < sheet.headings.size(); ++column) {
    const std::string& heading = sheet.headings[column];
    if (!unit_after("time", heading) && !unit_after("tile-x", heading) && !unit_after("tile-y", heading)) continue;
    const auto first_with = [&](char mark) {
      return std::ranges::find_if(sheet.rows, [&](const Sheet::Row& row) {
        return row.cells[column].find(mark) != std::string::npos && parse_number(row.cells[column], mark);
      });
    };
    if (const auto point = first_with('.'), comma = first_with(',');
        point != sheet.rows.end() && comma != sheet.rows.end())
      bad_data("{} has both {} and {} under {}; write all with one decimal mark, and with none for thousands",
               sheet.name, point->cells[column], comma->cells[column], heading);
  }
}

void require_unit_of_stimulus(const SheetRow& row, const JoinedPlace& place, const Options& flags) {
  const std::string stimulus = row.settings.text("stimulus").value_or(flags.text("stimulus").value_or("0"));
  if (place.has_other_unit && parse_number(stimulus).value_or(0) != 0)
    bad_call("{0}: its time has a unit, so --stimulus needs one too, as in {1}s or {1}min", row.place, stimulus);
}

/// Unless all are excluded, which then holds for the whole.
void drop_excluded(std::vector<size_t>& members, std::span<const SheetRow> rows, std::span<const JoinedPlace> places,
                   Log& log) {
  if (std::ranges::all_of(members, [&](size_t row) { return places[row].is_excluded; })) return;
  std::erase_if(members, [&](size_t row) {
    if (places[row].is_excluded) log.diagnose("part_excluded", rows[row].place);
    return places[row].is_excluded;
  });
}

}  // namespace

std::vector<SheetRow> join_rows(std::vector<SheetRow> rows, const Sheet& sheet, const Options& flags, Log& log) {
  require_one_decimal_mark(sheet);
  std::vector<JoinedPlace> places(rows.size());
  std::ranges::transform(rows, places.begin(), joined_place_of);
  std::map<std::string, size_t> known;
  std::vector<std::vector<size_t>> groups;
  for (size_t row = 0; row < rows.size(); ++row) {
    const JoinedPlace& place = places[row];
    const std::string key = place.time_s || place.x_um ? key_of_kind(rows[row], place) : fmt::to_string(row);
    const auto [group, is_new] = known.try_emplace(key, groups.size());
    (is_new ? groups.emplace_back() : groups[group->second]).push_back(row);
  }
  for (const std::vector<size_t>& members : groups) {
    std::set<std::tuple<std::optional<double>, std::optional<double>, std::optional<double>>> seen;
    for (const size_t member : members) {
      if (places[member].is_excluded || seen.insert(places[member].numbers()).second) continue;
      if (places[member].x_um)
        bad_data("{}: an earlier tile has this position; add a column that tells the mosaics apart",
                 rows[member].place);
      log.diagnose("times_repeat", sheet.name);
      return rows;
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    JoinedPlace place = places[row];
    if (place.time_s || !place.unread_time) continue;
    const auto [heading, cell] = place.others[*place.unread_time];
    place.others.erase(place.others.begin() + static_cast<ptrdiff_t>(*place.unread_time));
    const auto course = known.find(key_of_kind(rows[row], place));
    if (course != known.end() && groups[course->second].size() > 1)
      bad_data("{}: {:?} stands under {}, but the other files of its time course have a time such as 90 or 1.5 min",
               rows[row].place, cell, heading);
  }
  if (groups.size() == rows.size()) return rows;
  std::vector<SheetRow> result;
  result.reserve(groups.size());
  for (std::vector<size_t>& members : groups) {
    if (const JoinedPlace& first = places[members[0]];
        members.size() == 1 && (first.time_s || first.x_um) && !first.is_excluded)
      log.diagnose("row_left_alone", rows[members[0]].place);
    drop_excluded(members, rows, places, log);
    for (const size_t row : members) require_unit_of_stimulus(rows[row], places[row], flags);
    result.push_back(members.size() > 1 ? joined(rows, places, members) : rows[members[0]]);
  }
  log.note(
      "{}: its {} files are joined into {}, since rows that differ only in time or in tile_x and tile_y are one time "
      "course or mosaic",
      sheet.name, rows.size(), result.size());
  return result;
}

}  // namespace annflim
