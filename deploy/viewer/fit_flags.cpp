#include "deploy/viewer/fit_flags.h"

#include <fmt/ranges.h>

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

std::string quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:=,").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
#ifdef _WIN32
  // No name of a file has a quote. The command prompt would expand a percent sign even between quotes.
  std::string text = "\"";
  for (const char letter : word) text += letter == '%' ? "\"^%\"" : letter == '"' ? "\"\"" : std::string(1, letter);
  return text + '"';
#else
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
#endif
}

}  // namespace

Options only_fit_flags(const Options& options) {
  Options flags;
  for (const auto& [name, values] : options.all()) {
    if ((options.spec_of(name)->commands & command::kFit) != 0) flags.set(name, values);
  }
  erase(flags, {"config", "json", "output", "force"});
  return flags;
}

std::vector<std::string> methods_for(const Options& flags) {
  std::vector<std::string> methods;
  for (const Method& method : all_methods()) {
    if (method.needs == Method::Needs::kMeasuredPatterns && !flags.has("patterns")) continue;
    if (method.network == Method::Network::kNone || flags.has("model")) methods.emplace_back(method.name);
  }
  return methods;
}

std::string method_name_of(const Options& flags) {
  // With --pool a network's fit is one by maximum likelihood, but stays the user's choice.
  Request request = read_fit_request(flags);
  request.pixels.pool = false;
  return std::string(method_of(request).name);
}

Options with_method(Options flags, const std::string& name, const CubeInfo& data) {
  if (name == method_name_of(flags)) return flags;
  if (std::ranges::count(methods_for(flags), name) == 0) bad_call("there is no method {:?}", name);
  const Method& method = find_method(name);
  erase(flags, {"refine", "outputs", "pictures"});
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

std::string fit_line(const std::filesystem::path& input, const Options& flags) {
  const std::string name = to_utf8(input);
  std::string line = "annflim fit " + quoted(name.starts_with('-') ? "./" + name : name);
  for (const OptionSpec& spec : option_catalogue()) {
    if (!flags.has(spec.name) || spec.name == "output") continue;
    const std::string value = fmt::to_string(fmt::join(flags.texts(spec.name), ","));
    if (spec.kind != OptionSpec::Kind::kSwitch) {
      line += fmt::format(" --{}{}{}", spec.name, value.starts_with('-') ? '=' : ' ', quoted(value));
    } else if (flags.is_on(spec.name)) {
      line += fmt::format(" --{}", spec.name);
    }
  }
  const std::string output = flags.text("output").value_or("result.h5");
  return line + " -o " + quoted(output.starts_with('-') ? "./" + output : output);
}

}  // namespace annflim
