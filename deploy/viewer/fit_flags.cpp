#include "deploy/viewer/fit_flags.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/options/option_catalogue.h"
#include "deploy/options/option_rules.h"

namespace annflim {
namespace {

void erase(Options& flags, std::initializer_list<const char*> names) {
  for (const char* name : names) flags.erase(name);
}

}  // namespace

Options only_fit_flags(const Options& options) {
  Options flags;
  for (const auto& [name, values] : options.all()) {
    if ((options.spec_of(name)->commands & command::kFit) != 0) flags.set(name, values);
  }
  // Only a config file can give one channel a setting.
  if (std::ranges::none_of(flags.all(),
                           [](const auto& setting) { return setting.first.find('.') != std::string::npos; }))
    flags.erase("config");
  erase(flags, {"json", "verbose", "output", "force", "pictures"});
  return flags;
}

Options flags_in_groups(const Options& flags, std::initializer_list<std::string_view> groups,
                        std::initializer_list<std::string_view> others) {
  Options some;
  for (const auto& [name, values] : flags.all()) {
    if (std::ranges::count(groups, flags.spec_of(name)->group) + std::ranges::count(others, name) > 0)
      some.set(name, values);
  }
  return some;
}

Options reading_flags(const Options& flags) {
  return flags_in_groups(flags, {"Scan"}, {"axes", "dataset", "memory", "bin-width", "period"});
}

std::string method_name_of(Options flags) {
  // With --pool a network's fit is one by maximum likelihood, but stays the user's choice.
  flags.erase("pool");
  return method_name(flags);
}

Options with_method(Options flags, const std::string& name) {
  if (name == method_name_of(flags)) return flags;
  const Method& method = find_method(name);
  if (method.network == Method::Network::kNone ||
      (method.network == Method::Network::kGivesEstimates && !flags.has("model"))) {
    if (flags.has("model") && !flags.has("calibration")) flags.set("calibration", flags.texts("model"));
    flags.erase("model");
    name == "auto" ? flags.erase("method") : flags.set("method", name);
  } else {
    if (!flags.has("model")) bad_call("choose a network first (--model)");
    method.network == Method::Network::kGivesStart ? flags.set("refine", "true") : flags.erase("refine");
  }
  // The range of such a method's one lifetime is not that of the first of several.
  if (!method.fits_components())
    erase(flags, {"components", "tau1", "tau2", "tau3", "fraction1", "fraction2", "deviance"});
  for (const OptionSpec& option : option_catalogue()) {
    if ((option.group == "Ranges" || option.name == "outputs") && !may_be_given(option.name, flags))
      flags.erase(option.name);
  }
  return without_orphans(flags);
}

Options with_stored_calibration(Options flags, const std::filesystem::path& result, const Attributes& attributes) {
  flags.set("calibration", to_utf8(result));
  flags.set("shift", fmt::to_string(attributes.number("shift_ns").value_or(0)));
  return flags;
}

Options for_live_image(const Analysis& analysis, IndexRange frames) {
  Options flags = only_fit_flags(analysis.request().given);
  const Plan& plan = analysis.plan();
  erase(flags, {"frames-per-image", "channel"});
  flags.set("frames", fmt::format("{}:{}", frames.begin, frames.end));
  flags.set("detector", std::to_string(analysis.source().choice().detector));
  flags.set("shift", fmt::to_string(plan.instrument.shift_ns));
  const Interval window_ns = plan.instrument.window_in_file_ns();
  if (may_be_given("window", flags)) flags.set("window", fmt::format("{:.7g}:{:.7g}", window_ns.low, window_ns.high));
  return flags;
}

void pin_channel(const Scene& scene, Options& flags) {
  if (scene.analysis && scene.controls.channels > 1 && !flags.has("channel") && !flags.has("calibration") &&
      scene.controls.channel_names.empty() && !flags.has("polarised"))
    flags.set("detector", std::to_string(scene.analysis->source().choice().detector));
}

}  // namespace annflim
