#include "deploy/options/options.h"

#include "deploy/core/json.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

/// The defaults of that time, where today's would give other numbers.
void name_old_defaults(const Attributes& attributes, Json& settings) {
  const auto has_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(settings.items(), [&](const auto& item) {
      return std::ranges::count(names, std::string_view(item.key()).substr(item.key().rfind('.') + 1)) > 0;
    });
  };
  if (!has_any({"model", "method", "irf", "reference", "tail", "calibration", "patterns"})) settings["tail"] = "true";
  const std::string method = attributes.text("method").value_or("mle");
  if (!has_any({"model", "method"}) && method == "mle") settings["method"] = method;
  if (!has_any({"weights"}) && method.starts_with("ls")) settings["weights"] = "data";
  // No method bins pixels that are so bright.
  const Json photons =
      parse_json(attributes.text("summary").value_or("{}")).value("/pixels/median_photons"_json_pointer, Json());
  if (!has_any({"bin", "pool"}) && !(photons.is_number() && photons > 1000)) settings["bin"] = "0";
}

void migrate_from_version_2(const Attributes& attributes, Json& settings) {
  const auto number = [&](const char* name) {
    return settings.contains(name) ? parse_number(settings[name].get<std::string>()) : std::nullopt;
  };
  // Beside a model, it was the drift since training.
  if (const auto shift_ns = attributes.number("shift_ns"); number("shift") && shift_ns && shift_ns != number("shift"))
    settings["shift"] = fmt::to_string(*shift_ns);
  if (number("channel") > 0 && attributes.number("channel") == 0 && attributes.number("plane") == number("channel")) {
    settings["plane"] = std::string(settings["channel"]);
    settings.erase("channel");
  }
  if (settings.contains("fretting")) settings["fraction1"] = std::string(settings["fretting"]);
  if (lowercase(settings.value("weights", "")) == "model") {
    settings["method"] = "mle";
    settings.erase("weights");
  }
  settings.erase("bins");
  name_old_defaults(attributes, settings);
}

}  // namespace

Options settings_of_result(const Attributes& attributes) try {
  Json settings = parse_json(attributes.text("settings").value_or("{}"));
  if (attributes.number("format_version") <= 2) migrate_from_version_2(attributes, settings);
  Options options;
  for (const auto& [name, value] : settings.items()) {
    if (options.spec_of(name) != nullptr)
      options.set(name, (value.is_array() ? value : Json::array({value})).get<std::vector<std::string>>());
  }
  return options;
} catch (const Json::exception&) {
  return {};
}

}  // namespace annflim
