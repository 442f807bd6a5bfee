// Options::add_config: settings from a JSON file.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/pipeline/option_catalogue.h"
#include "deploy/pipeline/options.h"

namespace annflim {
namespace {

/// "--Bin_Width" names --bin-width.
std::string flag_name(std::string_view key) {
  std::string name = lowercase(trim(key));
  name.erase(0, name.find_first_not_of('-'));
  std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  return name;
}

Json parse_config(std::string_view text, const std::string& name) {
  std::set<std::string> seen;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > 3) bad_call("{} is nested too deeply for a config file, which is one object of settings", name);
    if (depth == 1 && event == Json::parse_event_t::key && !seen.insert(flag_name(key.get<std::string>())).second) {
      bad_call("{} sets {} twice", name, key.dump());
    }
    return true;
  };
  try {
    Json json = Json::parse(text, check, true, true);
    if (!json.is_object()) bad_call(R"({} must hold one object of settings, such as {{"tau1": "0.2:0.8"}})", name);
    return json;
  } catch (const Json::exception& fault) {
    const std::string_view message = fault.what();
    bad_call("{} is not JSON in UTF-8: {}", name, message.substr(message.find(']') + 2, 200));
  }
}

std::vector<std::string> as_flag_values(const OptionSpec& option, const Json& value,
                                        const std::filesystem::path& config) {
  std::vector<std::string> values;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (item.is_structured() || item.is_null())
      bad_call("{}: \"{}\" must be a plain value or a list of them", to_utf8(config), option.name);
    values.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  }
  if (option.kind == OptionSpec::Kind::kPath || option.kind == OptionSpec::Kind::kPaths) {
    if (option.kind == OptionSpec::Kind::kPath && values.size() != 1)
      bad_call("{}: \"{}\" takes one file", to_utf8(config), option.name);
    for (std::string& text : values) {
      const bool is_keyword =
          option.name == "irf" && (lowercase(text) == "auto" || lowercase(text).starts_with("gaussian:"));
      if (!is_keyword && !text.empty()) text = to_utf8(config.parent_path() / utf8_path(text));
    }
    return values;
  }
  const bool is_range = option.placeholder.find(':') != std::string_view::npos;
  return {fmt::to_string(fmt::join(values, is_range ? ":" : ","))};
}

}  // namespace

void Options::add_config(const std::filesystem::path& path, unsigned command) {
  add_json(InputFile(path).read_all(1 << 20, "a config file"), path, command);
}

void Options::add_json(std::string_view text, const std::filesystem::path& path, unsigned command) {
  const Json config = parse_config(text, to_utf8(path));
  for (const auto& [key, value] : config.items()) {
    const std::string name = flag_name(key);
    if (name == "description") continue;
    const OptionSpec* option = find_option(name);
    if (option == nullptr || name == "config")
      bad_call("{} has the unknown setting {:?}; --help lists them", to_utf8(path), key);
    if ((option->commands & command) != 0 && !has(name) && !value.is_null())
      set(name, as_flag_values(*option, value, path));
  }
}

}  // namespace annflim
