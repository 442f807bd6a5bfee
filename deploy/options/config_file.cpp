#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/text/sheet.h"
#include "deploy/options/channels.h"
#include "deploy/options/options.h"

// Options::add_config: settings from a JSON file.

namespace annflim {

namespace {

Json parse_config(std::string_view text, const std::string& name) {
  std::vector<std::set<std::string>> seen;  // of each object that is open
  const auto check = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > 4) bad_call("{} is nested too deeply for a config file, which is one object of settings", name);
    if (event == Json::parse_event_t::object_start) seen.emplace_back();
    if (event == Json::parse_event_t::object_end) seen.pop_back();
    if (event == Json::parse_event_t::key && !seen.back().insert(flag_name(key.get<std::string>())).second) {
      bad_call("{} sets {} twice", name, to_text(key));
    }
    return true;
  };
  try {
    Json json = parse_json(text, check, true);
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
  const bool has_names = value.is_object() && option.kind == OptionSpec::Kind::kValues;
  const Json items = value.is_array() || has_names ? value : Json::array({value});
  for (const auto& [name, item] : items.items()) {
    if (item.is_structured() || item.is_null())
      bad_call("{}: \"{}\" must be a plain value or a list of them", to_utf8(config), option.name);
    const std::string text =
        (has_names ? name + "=" : "") + (item.is_string() ? item.get<std::string>() : to_text(item));
    std::ranges::move(value.is_array() ? std::vector{text} : values_in(option, text), std::back_inserter(values));
  }
  if (option.kind == OptionSpec::Kind::kValues) return values;
  if (option.takes_paths()) {
    if (option.kind == OptionSpec::Kind::kPath && values.size() != 1)
      bad_call("{}: \"{}\" takes one file", to_utf8(config), option.name);
    for (std::string& text : values) {
      if (names_file(option, text)) text = to_utf8(typed_path(config.parent_path(), text));
    }
    return values;
  }
  const bool is_range =
      option.placeholder.find(':') != std::string_view::npos && option.placeholder.find(',') == std::string_view::npos;
  return {fmt::to_string(fmt::join(values, is_range ? ":" : ","))};
}

/// With "channels": {"nadh": {"irf": ...}} and "channels.nadh.irf" as "nadh.irf".
Json flattened(const Json& config, const std::string& name) {
  Json flat = Json::object();
  const auto add_channel = [&](const std::string& channel, const Json& settings) {
    if (!settings.is_object())
      bad_call(R"({}: "channels" must have an object of settings for each name, as in {{"nadh": {{"channel": 0}}}})",
               name);
    for (const auto& [key, value] : settings.items()) flat[fmt::format("{}.{}", channel, key)] = value;
  };
  for (const auto& [key, value] : config.items()) {
    const std::string rest = lowercase(key).starts_with("channels.") ? key.substr(key.find('.') + 1) : "";
    if (flag_name(key) == "channels") {
      for (const auto& [channel, settings] : value.items()) add_channel(channel, settings);
    } else if (!rest.empty() && value.is_object()) {
      add_channel(rest, value);
    } else {
      flat[rest.empty() ? key : rest] = value;
    }
  }
  return flat;
}

}  // namespace

void Options::add_config(const std::filesystem::path& path, unsigned command) {
  add_json(InputFile(path).read_all(1 << 20, "a config file"), path, command);
}

void Options::add_json(std::string_view text, const std::filesystem::path& path, unsigned command) {
  const Json config = flattened(parse_config(text, to_utf8(path)), to_utf8(path));
  const bool names_channel = has("channel") || has("detector");
  for (const auto& [key, value] : config.items()) {
    const std::string name = setting_name(key);
    if (name == "description" || name.ends_with(".description")) continue;
    const OptionSpec* option = spec_of(name);
    if (option == nullptr || name == "config")
      bad_call("{} has the unknown setting {:?}; --help lists them", to_utf8(path), key);
    if (names_channel && (name == "channel" || name == "detector")) continue;
    // One number is the side of a phantom, in a file that may serve other commands too.
    if (name == "size" && command != command::kSynth && to_text(value).find_first_of(":,") == std::string::npos)
      continue;
    if ((option->commands & command) == 0 || value.is_null()) continue;
    if (has(name) && option->kind != OptionSpec::Kind::kValues) continue;
    // A flag that may be repeated adds to the file's.
    std::vector<std::string> values = as_flag_values(*option, value, path);
    std::ranges::copy(texts(name), std::back_inserter(values));
    set(name, values);
  }
}

Options settings_of_program(std::string_view json, const std::string& model_name) {
  Options options;
  options.add_json(json, "the settings' text", ~0U);
  // Unlike a config file's, these are meant for this one call.
  for (const auto& item : options.all()) {
    if ((options.spec_of(item.first)->commands & command::kFit) == 0)
      bad_call("--{} is no setting of a fit", item.first);
  }
  if (!model_name.empty()) {
    options.forbid({"model"}, "a model that is loaded already");
    options.set("model", model_name);
  }
  return options;
}

void forbid_file_outputs(const Options& options) {
  options.forbid({"output", "force", "tiff", "pictures", "colours", "shade", "svg", "outlines", "across-files",
                  "frames-per-image"},
                 "counts in memory, whose maps are not written to files");
}

}  // namespace annflim
