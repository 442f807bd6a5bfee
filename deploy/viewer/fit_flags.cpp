#include "deploy/viewer/fit_flags.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/network/model_file.h"
#include "deploy/pipeline/methods.h"
#include "deploy/pipeline/option_catalogue.h"

namespace annflim {
namespace {

constexpr const char* kNetwork = "network";
constexpr const char* kRefined = "network+mle";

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
  if (const auto drift_ns = flags.number("shift", {-1e9, 1e9}))
    flags.set("shift", fmt::to_string(instrument.shift_ns + *drift_ns));
  flags.erase("model");
  instrument.irf ? set("irf", path) : set("tail", "true");
  set_window(flags, instrument.window_ns());
  set("components", model.ranges.components);
  if (instrument.channel) set("channel", *instrument.channel);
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
    if ((find_option(name)->commands & command::kFit) != 0) flags.set(name, values);
  }
  erase(flags, {"config", "json", "output", "force"});
  return flags;
}

std::vector<std::string> methods_for(const Options& flags) {
  std::vector<std::string> methods;
  if (flags.has("model")) methods = {kNetwork, kRefined};
  for (const std::string_view name : method_names()) methods.emplace_back(name);
  return methods;
}

std::string method_of(const Options& flags) {
  return !flags.has("model")     ? lowercase(trim(flags.text("method").value_or("")))
         : flags.is_on("refine") ? kRefined
                                 : kNetwork;
}

Options with_method(Options flags, const std::string& method, const CubeInfo& data) {
  if (method == method_of(flags)) return flags;
  if (std::ranges::count(methods_for(flags), method) == 0) bad_call("there is no method {:?}", method);
  erase(flags, {"refine", "outputs", "weights", "harmonic", "segment", "pictures"});
  if (method == kNetwork) erase(flags, {"tau1", "tau2", "tau3", "fraction1", "fraction2", "background", "scatter"});
  if (method == kRefined) flags.set("refine", "true");
  if (method == kNetwork || method == kRefined) return flags;

  if (flags.has("model")) take_instrument_of_model(flags, data);
  flags.set("method", method);
  if (find_method(method).usual_components == 1)
    erase(flags, {"components", "tau1", "tau2", "tau3", "fraction1", "fraction2", "deviance"});
  return flags;
}

Options for_one_image(const Options& options, IndexRange frames, const SeriesCalibration& calibration) {
  Options flags = only_fit_flags(options);
  flags.erase("frames-per-image");
  flags.set("frames", fmt::format("{}:{}", frames.begin, frames.end));
  flags.set("channel", std::to_string(calibration.channel));
  flags.set("shift", fmt::to_string(flags.has("model") ? calibration.drift_ns : calibration.shift_ns));
  if (!flags.has("model")) set_window(flags, calibration.window_ns);
  return flags;
}

std::string fit_line(const std::filesystem::path& input, const Options& flags) {
  const std::string name = to_utf8(input);
  std::string line = "annflim fit " + quoted(name.starts_with('-') ? "./" + name : name);
  for (const OptionSpec& spec : option_catalogue()) {
    const std::optional<std::string> value = flags.text(spec.name);
    if (!value || spec.name == "output") continue;
    if (spec.kind != OptionSpec::Kind::kSwitch) {
      line += fmt::format(" --{}{}{}", spec.name, value->starts_with('-') ? '=' : ' ', quoted(*value));
    } else if (flags.is_on(spec.name)) {
      line += fmt::format(" --{}", spec.name);
    }
  }
  const std::string output = flags.text("output").value_or("result.h5");
  return line + " -o " + quoted(output.starts_with('-') ? "./" + output : output);
}

}  // namespace annflim
