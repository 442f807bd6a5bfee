#include "deploy/viewer/page_state.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/options/option_rules.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

/// Those that the page may change, beside the model and the method.
constexpr std::array kSettings{"channel",
                               "plane",
                               "axes",
                               "bin-width",
                               "period",
                               "dead-time",
                               "irf",
                               "tail",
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
                               "autofluorescence",
                               "nuclei",
                               "leave-out",
                               "derive",
                               "frames-per-image",
                               "frame-interval",
                               "align",
                               "stimulus",
                               "gates",
                               "gain",
                               "offset",
                               "dark",
                               "binary-frames",
                               "polarised",
                               "g-factor"};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool is_offered(std::string_view name, const Options& flags) {
  const bool is_of_components = is_one_of(name, {"components", "tau1", "tau2", "tau3", "fraction1"});
  if (name == "fraction1" && flags.is_on("fret-trajectory")) return true;
  // The page shows the phasor plot beside every method, and says what a reference lacks.
  if (is_one_of(name, {"harmonic", "reference", "irf"})) return true;
  return may_be_given(name, flags) && (!is_of_components || find_method(method_name_of(flags)).fits_components());
}

void apply(std::string_view name, const Changes& changes, Options& flags) {
  const auto change = changes.find(std::string(name));
  if (change == changes.end()) return;
  if (change->second.empty()) return flags.erase(name);
  Options one;
  one.set(name, change->second);
  flags = overridden(flags, one);
}

}  // namespace

Changes checked(Changes changes, const Workspace& workspace) {
  for (auto& [name, value] : changes) {
    if (is_one_of(name, {"file", "image", "shown", "method"})) continue;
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

Options resolve_method(const Options& given, const Changes& changes) {
  Options flags = given;
  apply("model", changes, flags);
  // A model's instrument gives way to what the user has chosen.
  for (const char* name : {"irf", "reference"}) apply(name, changes, flags);
  if (changes.contains("method") && !changes.at("method").empty()) flags = with_method(flags, changes.at("method"));

  for (const std::string_view name : kSettings) apply(name, changes, flags);
  for (const std::string_view name : kSettings) {
    if (changes.contains(std::string(name)) && !is_offered(name, flags)) flags.erase(name);
  }
  for (const char* name : {"tau2", "tau3", "fraction1", "fraction2"}) {
    if (!may_be_given(name, flags)) flags.erase(name);
  }
  if (flags.has("harmonic")) flags.set("pictures", "phasor");
  // A reference is to be refused until its lifetime is typed.
  return flags.has("reference") && !flags.has("reference-tau") ? flags : without_orphans(flags);
}

std::vector<std::string> methods_for(const Options& given) {
  std::vector<std::string> methods;
  for (const Method& method : all_methods()) {
    if (method.needs == Method::Needs::kMeasuredPatterns && !given.has("patterns")) continue;
    if (method.network != Method::Network::kGivesStart || given.has("model")) methods.emplace_back(method.name);
  }
  return methods;
}

std::vector<std::string> unused_settings(const Options& resolved) {
  std::vector<std::string> names;
  for (const std::string_view name : kSettings) {
    if (!resolved.has(name) && !is_offered(name, resolved)) names.emplace_back(name);
  }
  return names;
}

std::map<std::string, std::string> page_values(const Options& resolved, const Workspace& workspace) {
  std::map<std::string, std::string> values;
  for (const auto& [name, own] : resolved.all()) {
    if (name == "model" || std::ranges::count(kSettings, name) > 0)
      values[name] = name == "derive" ? fmt::to_string(fmt::join(own, "; "))
                                      : workspace.value_for_page(*find_option(name), own.back());
  }
  return values;
}

}  // namespace annflim
