#include "deploy/options/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/options/value_readers.h"

namespace annflim {
namespace {

size_t to_count(std::string_view name, std::string_view text, size_t least, size_t most) {
  const double value = parse_number(text).value_or(-1);
  if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most)) {
    bad_call("--{} is {:?}, but must be a whole number from {} to {}", name, text, least, most);
  }
  return static_cast<size_t>(value);
}

}  // namespace

bool names_file(const OptionSpec& option, std::string_view value) {
  const bool is_keyword = option.name == "irf"
                              ? lowercase(value) == "auto" || lowercase(value).starts_with("gaussian:")
                              : (option.name == "regions" || option.name.ends_with("mask")) && describes_labels(value);
  return option.takes_paths() && !is_keyword && !value.empty();
}

std::vector<std::string> values_in(const OptionSpec& option, std::string_view typed) {
  if (option.kind != OptionSpec::Kind::kPathList) return {std::string(typed)};
  const std::vector<std::string_view> items = split(typed, ',');
  return {items.begin(), items.end()};
}

const OptionSpec* Options::spec_of(std::string_view name) const {
  static constexpr OptionSpec kChannelFile{"file", OptionSpec::Kind::kPath, "DATA",
                                           command::kFit | command::kCalibrate | command::kView};
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return find_option(name, catalogue_);
  const OptionSpec* option = name.ends_with(".file") ? &kChannelFile : find_option(name.substr(dot + 1), catalogue_);
  return option != nullptr && option->group != "General" && find_option("channel", catalogue_) != nullptr ? option
                                                                                                          : nullptr;
}

std::vector<std::filesystem::path> Options::input_files() const {
  std::vector<std::filesystem::path> files;
  for (const auto& [name, values] : values_) {
    for (const std::string& value : values) {
      if (name != "output" && names_file(*spec_of(name), value)) files.push_back(utf8_path(value));
    }
  }
  return files;
}

Options Options::with_absolute_paths() const {
  Options absolute = *this;
  for (auto& [name, values] : absolute.values_) {
    for (std::string& value : values) {
      if (names_file(*spec_of(name), value)) value = to_utf8(std::filesystem::absolute(utf8_path(value)));
    }
  }
  return absolute;
}

std::string Options::to_json() const {
  Json given = Json::object();
  for (const auto& [name, values] : values_) given[name] = values.size() == 1 ? Json(values[0]) : Json(values);
  for (const char* incidental :
       {"output", "force", "json", "verbose", "threads", "memory", "config", "view", "port", "idle"})
    given.erase(incidental);
  return to_text(given);
}

Options Options::without_pictures() const {
  Options others = *this;
  std::erase_if(others.values_, [](const auto& setting) { return is_of_pictures(setting.first); });
  return others;
}

void Options::set(std::string_view name, std::vector<std::string> values) {
  if (spec_of(name) == nullptr) bad_call("there is no setting {:?}", name);
  if (values.empty()) bad_call("--{} has no value", name);
  values_[std::string(name)] = std::move(values);
}

bool Options::is_on(std::string_view name) const {
  constexpr std::array<std::string_view, 2> kNames{"false", "true"};
  return choice(name, kNames) == 1;
}

std::optional<std::string> Options::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::optional(found->second.back()) : std::nullopt;
}

std::vector<std::string> Options::texts(std::string_view name) const {
  return has(name) ? values_.find(name)->second : std::vector<std::string>();
}

std::optional<std::filesystem::path> Options::path(std::string_view name) const {
  const std::vector<std::filesystem::path> given = paths(name);
  return given.empty() ? std::nullopt : std::optional(given.back());
}

std::vector<std::filesystem::path> Options::paths(std::string_view name) const {
  std::vector<std::filesystem::path> given;
  if (!has(name)) return given;
  for (const std::string& value : values_.find(name)->second) {
    if (value.empty()) bad_call("--{} is empty, but must name a file", name);
    given.push_back(utf8_path(value));
  }
  return given;
}

std::optional<double> Options::number(std::string_view name, Interval allowed) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto value = parse_number(*given);
  if (!value || !allowed.contains(*value)) {
    bad_call("--{} is {:?}, but must be a number from {:g} to {:g}, with a point for decimals and no unit", name,
             *given, allowed.low, allowed.high);
  }
  return value;
}

std::optional<size_t> Options::count(std::string_view name, size_t least, size_t most) const {
  const auto given = text(name);
  return given ? std::optional(to_count(name, *given, least, most)) : std::nullopt;
}

std::optional<uint64_t> Options::bytes(std::string_view name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const std::string lower = lowercase(trim(*given));
  const size_t unit_at = std::min(lower.find_first_of("kmgt"), lower.size());
  const std::string_view suffix = std::string_view(lower).substr(std::min(unit_at + 1, lower.size()));
  const double number = parse_number(trim(lower.substr(0, unit_at))).value_or(0);
  const size_t power = unit_at < lower.size() ? std::string_view("kmgt").find(lower[unit_at]) + 1
                       : number <= 64         ? 3
                                              : 0;
  const double value = number * std::pow(1024, power);
  if (value < 1024 || value > 1e15 || (power == 0 && value < 1e6) ||
      (!suffix.empty() && suffix != "b" && suffix != "ib"))
    bad_call("--{} is {:?}, but must be a size such as 500M or 2G", name, *given);
  return static_cast<uint64_t>(value);
}

std::optional<Interval> Options::range(std::string_view name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const std::vector<std::string_view> ends = split(*given, ':');
  const auto low = parse_number(ends.front());
  const auto high = parse_number(ends.back());
  if (ends.size() > 2 || !low || !high) {
    bad_call("--{} is {:?}, but must be LOW:HIGH or one number, with a point for decimals and no unit", name, *given);
  }
  if (*low > *high) bad_call("--{} {} is impossible: its low end is above its high end", name, *given);
  return Interval{*low, *high};
}

std::vector<std::string> Options::list(std::string_view name) const {
  const std::string given = text(name).value_or("");
  std::vector<std::string> items;
  for (const std::string_view item : split(given, ',')) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

std::optional<std::vector<size_t>> Options::counts(std::string_view name, size_t least, size_t most) const {
  if (!has(name)) return std::nullopt;
  std::vector<size_t> values;
  for (const std::string& item : list(name)) values.push_back(to_count(name, item, least, most));
  return values;
}

std::optional<size_t> Options::choice(std::string_view name, std::span<const std::string_view> names) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto found = std::ranges::find(names, lowercase(trim(*given)));
  if (found == names.end()) bad_call("--{} is {:?}, but must be one of {}", name, *given, fmt::join(names, ", "));
  return found - names.begin();
}

std::filesystem::path Options::output(std::string_view example) const {
  const auto given = path("output");
  if (!given) bad_call("say where to write, as in -o {}", example);
  return *given;
}

void Options::forbid(std::initializer_list<std::string_view> names, std::string_view other) const {
  for (const std::string_view name : names) {
    if (has(name) && text(name) != "false") bad_call("--{} does not go with {}", name, other);
  }
}

}  // namespace annflim
