#include "deploy/viewer/fit_flags.h"

#include <algorithm>

#include "deploy/calibrate/drift.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/methods.h"
#include "deploy/network/model_file.h"
#include "deploy/options/option_catalogue.h"

namespace annflim {
namespace {

void erase(Options& flags, std::initializer_list<const char*> names) {
  for (const char* name : names) flags.erase(name);
}

void set_window(Options& flags, Interval window_ns) {
  flags.set("window", fmt::format("{:.7g}:{:.7g}", window_ns.low, window_ns.high));
}

void take_instrument_of_model(Options& flags, const CubeInfo& data) {
  const std::string path = flags.text("model").value_or("");
  const Model model = load_model(utf8_path(path));
  const Instrument& instrument = model.instrument;
  const auto set = [&](const char* name, const auto& value) {
    if (!flags.has(name)) flags.set(name, fmt::to_string(value));
  };
  // With a model it is the drift since training.
  if (const auto drift_ns = flags.number("shift", {-1e9, 1e9}); drift_ns && !flags.has("irf"))
    flags.set("shift", fmt::to_string(instrument.shift_ns + *drift_ns));
  flags.erase("model");
  if (flags.has("calibration")) return;
  if (!flags.has("reference")) instrument.irf ? set("irf", path) : set("tail", "true");
  set_window(flags, instrument.window_ns());
  set("components", model.ranges.components);
  if (instrument.channel && !flags.has("detector")) set("channel", *instrument.channel);
  if (!data.bin_width_ns)
    set("bin-width",
        instrument.axis.bin_width_ns / static_cast<double>(flags.count("rebin", 1, limit::kBins).value_or(1)));
  if (!data.period_ns && instrument.period_ns) set("period", *instrument.period_ns);
}

}  // namespace

Options only_fit_flags(const Options& options) {
  Options flags;
  for (const auto& [name, values] : options.all()) {
    if ((options.spec_of(name)->commands & command::kFit) != 0) flags.set(name, values);
  }
  erase(flags, {"config", "json", "output", "force", "pictures"});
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

std::string method_name_of(const Options& flags) {
  // With --pool a network's fit is one by maximum likelihood, but stays the user's choice.
  const Options choosing = flags_in_groups(flags, {}, {"model", "refine", "method", "patterns", "phasor-components"});
  return std::string(method_of(read_fit_request(choosing)).name);
}

Options with_method(Options flags, const std::string& name, const CubeInfo& data) {
  if (name == method_name_of(flags)) return flags;
  const Method& method = find_method(name);
  if (method.network != Method::Network::kNone && !flags.has("model")) bad_call("choose a network first (--model)");
  erase(flags, {"refine", "outputs", "phasor-components", "fret-trajectory", "fretting", "autofluorescence"});
  for (const Method& other : all_methods()) flags.erase(other.own_setting);
  if (method.network == Method::Network::kGivesEstimates)
    erase(flags, {"tau1", "tau2", "tau3", "fraction1", "fraction2", "background", "scatter"});
  if (method.network == Method::Network::kGivesStart) flags.set("refine", "true");
  if (method.network != Method::Network::kNone) return flags;

  if (flags.has("model")) take_instrument_of_model(flags, data);
  flags.set("method", name);
  if (method.usual_components == 1)
    erase(flags, {"components", "tau1", "tau2", "tau3", "fraction1", "fraction2", "deviance"});
  return flags;
}

Options with_stored_calibration(Options flags, const std::filesystem::path& result, const Attributes& attributes) {
  flags.set("calibration", to_utf8(result));
  const bool is_drift = flags.has("model") && !flags.has("irf") && !flags.has("reference");
  flags.set("shift", fmt::to_string(attributes.number(is_drift ? "drift_ns" : "shift_ns").value_or(0)));
  return flags;
}

Options for_live_image(const Analysis& analysis, IndexRange frames) {
  Options flags = only_fit_flags(analysis.request().given);
  const Plan& plan = analysis.plan();
  erase(flags, {"frames-per-image", "channel"});
  flags.set("frames", fmt::format("{}:{}", frames.begin, frames.end));
  flags.set("detector", std::to_string(analysis.source().choice().detector));
  const bool is_drift = has_irf_of(plan.model.get(), analysis.calibration(), analysis.request());
  flags.set("shift", fmt::to_string(plan.instrument.shift_ns - (is_drift ? plan.model->instrument.shift_ns : 0)));
  if (!plan.model) set_window(flags, plan.instrument.window_ns());
  return flags;
}

void pin_channel(const Scene& scene, Options& flags) {
  if (scene.analysis && scene.controls.channels > 1 && !flags.has("channel") && !flags.has("calibration"))
    flags.set("detector", std::to_string(scene.analysis->source().choice().detector));
}

}  // namespace annflim
