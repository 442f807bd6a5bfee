// The settings of time courses and mosaics.

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/value_readers.h"

namespace annflim {

std::optional<double> seconds_in(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                              {"s", 1},
                                                                              {"sec", 1},
                                                                              {"secs", 1},
                                                                              {"seconds", 1},
                                                                              {"ms", 1e-3},
                                                                              {"min", 60},
                                                                              {"mins", 60},
                                                                              {"minute", 60},
                                                                              {"minutes", 60},
                                                                              {"h", 3600},
                                                                              {"hr", 3600},
                                                                              {"hrs", 3600},
                                                                              {"hour", 3600},
                                                                              {"hours", 3600},
                                                                              {"d", 86400},
                                                                              {"day", 86400},
                                                                              {"days", 86400}});
  const std::string typed = lowercase(trim(text));
  for (const auto& [unit, seconds] : kUnits) {
    if (!typed.ends_with(unit)) continue;
    if (const auto number = parse_number(trim(std::string_view(typed).substr(0, typed.size() - unit.size()))))
      return *number * seconds;
  }
  return std::nullopt;
}

std::optional<double> read_seconds(const Options& given, std::string_view name) {
  const std::optional<std::string> text = given.text(name);
  if (text && !seconds_in(*text)) bad_call("--{} is {:?}, but must be a time, such as 90, 90s or 1.5min", name, *text);
  return text ? seconds_in(*text) : std::nullopt;
}

std::vector<Point> read_points(const Options& given, std::string_view name, Interval allowed) {
  std::vector<Point> points;
  for (const std::string& item : given.list(name)) {
    const std::vector<double> numbers = numbers_between_colons(item);
    if (numbers.size() != 2 || !allowed.contains(numbers[0]) || !allowed.contains(numbers[1]))
      bad_call("--{} has {:?}, but takes X:Y, each from {:g} to {:g}", name, item, allowed.low, allowed.high);
    points.push_back({numbers[0], numbers[1]});
  }
  return points;
}

void read_join(const Options& given, std::string_view /*name*/, Request& request) {
  JoinSettings& join = request.join;
  const std::optional<size_t> kind = given.choice("join", std::to_array<std::string_view>({"time", "tiles"}));
  join = {kind == 0 || given.has("times"),
          kind == 1 || given.has("tiles"),
          given.paths("parts"),
          {},
          read_points(given, "tiles", {-1e9, 1e9})};
  for (const std::string& item : given.list("times")) {
    const std::optional<double> time_s = seconds_in(item);
    if (!time_s) bad_call("--times has {:?}, but takes times such as 90, 90s or 1.5min", item);
    join.times_s.push_back(*time_s);
  }
  if (join.by_time && join.by_tiles && join.times_s.empty())
    bad_call("a time course of mosaics needs each file's time (--times)");
}

}  // namespace annflim
