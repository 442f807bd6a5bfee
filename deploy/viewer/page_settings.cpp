#include "deploy/viewer/page_settings.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

/// In this order they are applied, so each comes after those that decide whether it is used.
constexpr auto kSettings = std::to_array<std::string_view>({"channel",
                                                            "plane",
                                                            "axes",
                                                            "bin-width",
                                                            "period",
                                                            "dead-time",
                                                            "irf",
                                                            "reference",
                                                            "reference-tau",
                                                            "shift",
                                                            "window",
                                                            "exclude",
                                                            "components",
                                                            "tau1",
                                                            "tau2",
                                                            "tau3",
                                                            "fraction1",
                                                            "background",
                                                            "bin",
                                                            "min-photons",
                                                            "mask",
                                                            "regions",
                                                            "cell-diameter",
                                                            "harmonic",
                                                            "phasor-components",
                                                            "donor-tau",
                                                            "fret-trajectory",
                                                            "fretting",
                                                            "autofluorescence"});

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool is_used(std::string_view name, const Method& method, const Options& flags) {
  const bool is_classical = method.network == Method::Network::kNone;
  const bool has_ranges = method.network != Method::Network::kGivesEstimates && method.usual_components > 1 &&
                          method.needs != Method::Needs::kMeasuredPatterns;
  const std::string components = lowercase(flags.text("components").value_or("2"));
  if (name == "window") return is_classical;
  if (name == "components") return is_classical && has_ranges;
  if (name == "tau1") return has_ranges;
  if (is_one_of(name, {"tau2", "fraction1"})) return has_ranges && is_one_of(components, {"2", "3"});
  if (name == "tau3") return has_ranges && components == "3";
  if (name == "background") return method.network != Method::Network::kGivesEstimates;
  if (name == "shift") return !flags.is_on("tail");
  if (name == "reference-tau") return flags.has("reference");
  if (name == "cell-diameter") return lowercase(flags.text("regions").value_or("")) == "auto";
  if (name == "phasor-components") return method.gives_phasor;
  if (name == "fret-trajectory") return method.gives_phasor && (flags.has("donor-tau") || flags.has("donor"));
  if (is_one_of(name, {"fretting", "autofluorescence"})) return flags.is_on("fret-trajectory");
  return true;
}

void apply(std::string_view name, const Changes& changes, Options& flags) {
  const auto change = changes.find(std::string(name));
  if (change == changes.end()) return;
  if (change->second.empty()) return flags.erase(name);
  Options one;
  one.set(name, change->second);
  flags = flags.overridden_by(one);
}

}  // namespace

Changes checked(Changes changes, const Workspace& workspace) {
  for (auto& [name, value] : changes) {
    if (is_one_of(name, {"file", "image", "method"})) continue;
    if (name != "model" && std::ranges::count(kSettings, name) == 0) bad_call("the page has no setting {:?}", name);
    value = workspace.value_for_command(*find_option(name), value);
  }
  return changes;
}

Options with_changes(Options flags, const Changes& changes) {
  apply("model", changes, flags);
  for (const std::string_view name : kSettings) apply(name, changes, flags);
  return flags;
}

Options settle_method(const Options& given, const Changes& changes, const CubeInfo& data) {
  Options flags = given;
  apply("model", changes, flags);
  if (!flags.has("model")) {
    for (const char* of_model : {"refine", "outputs"}) flags.erase(of_model);
  }
  // A model's instrument gives way to what the user has chosen.
  for (const char* name : {"irf", "reference", "channel"}) apply(name, changes, flags);
  if (changes.contains("method") && !changes.at("method").empty())
    flags = with_method(flags, changes.at("method"), data);
  Log repeated;
  flags = with_usual_method(flags, repeated);
  const Method& method = find_method(method_name_of(flags));
  for (const std::string_view name : kSettings) {
    if (!is_one_of(name, {"irf", "reference"})) apply(name, changes, flags);
    if (changes.contains(std::string(name)) && !is_used(name, method, flags)) flags.erase(name);
  }
  if (flags.text("components") == "auto" || flags.text("components") == "1") {
    for (const char* name : {"tau2", "tau3", "fraction1", "fraction2"}) flags.erase(name);
  }
  // The page shows the phasor plot beside every method.
  if (flags.has("harmonic")) flags.set("pictures", "phasor");
  if (!flags.has("regions") && !flags.has("mask")) flags.erase("outlines");
  return flags;
}

std::vector<std::string> methods_for(const Options& given) {
  std::vector<std::string> methods;
  for (const Method& method : all_methods()) {
    if (method.needs == Method::Needs::kMeasuredPatterns && !given.has("patterns")) continue;
    if (method.network == Method::Network::kNone || given.has("model")) methods.emplace_back(method.name);
  }
  return methods;
}

std::vector<std::string> unused_settings(const Options& settled) {
  const Method& method = find_method(method_name_of(settled));
  std::vector<std::string> names;
  for (const std::string_view name : kSettings) {
    if (!settled.has(name) && !is_used(name, method, settled)) names.emplace_back(name);
  }
  return names;
}

std::map<std::string, std::string> page_values(const Options& settled, const Workspace& workspace) {
  std::map<std::string, std::string> values;
  for (const auto& [name, own] : settled.all()) {
    if (name == "model" || std::ranges::count(kSettings, name) > 0)
      values[name] = workspace.value_for_page(*find_option(name), own.back());
  }
  return values;
}

}  // namespace annflim
