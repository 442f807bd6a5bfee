#include "deploy/pipeline/settings.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/io/cube.h"
#include "deploy/pipeline/methods.h"
#include "deploy/render/colour_map.h"

namespace annflim {
namespace {

constexpr Interval kBinWidthsNs{1e-5, 1e7};
constexpr size_t kLastChannel = 65535;

std::optional<Interval> time_window(const Options& options, std::string_view name) {
  const auto window = options.range(name);
  if (window && window->fixed()) bad_call("--{} is one time, but must be A:B, in ns", name);
  return window;
}

std::optional<IndexRange> read_frames(const Options& options) {
  const auto range = options.range("frames");
  if (!range) return std::nullopt;
  if (range->low < 0 || range->high > limit::kFrames || range->low != std::floor(range->low) ||
      range->high != std::floor(range->high)) {
    bad_call("--frames is {}, but frames are whole numbers from 0", to_string(*range));
  }
  return IndexRange{static_cast<size_t>(range->low), static_cast<size_t>(range->high) + (range->fixed() ? 1 : 0)};
}

InstrumentSettings read_instrument(const Options& options) {
  if (options.has("reference") != options.has("reference-tau"))
    bad_call("--reference FILE and --reference-tau NS go together");
  if (options.has("reference")) options.forbid({"irf", "tail", "irf-floor", "irf-window"}, "--reference");
  if (lowercase(options.text("irf").value_or("")) == "auto")
    options.forbid({"irf-channel", "irf-bin-width", "irf-floor", "irf-window"}, "--irf auto");
  const InstrumentSettings settings{.irf = options.text(options.has("reference") ? "reference" : "irf"),
                                    .reference_tau_ns = options.number("reference-tau", {1e-4, 1e9}),
                                    .irf_channel = options.count("irf-channel", 0, kLastChannel),
                                    .irf_window_ns = time_window(options, "irf-window"),
                                    .irf_bin_width_ns = options.number("irf-bin-width", kBinWidthsNs),
                                    .irf_floor = options.number("irf-floor", {0, 1e15}),
                                    .tail = options.is_on("tail"),
                                    .shift_ns = options.number("shift", {-1e9, 1e9}),
                                    .window_ns = time_window(options, "window")};
  if (settings.tail)
    options.forbid({"irf", "irf-channel", "irf-window", "irf-bin-width", "irf-floor"}, "--tail, which uses no IRF");
  if (settings.tail && settings.shift_ns.value_or(0) != 0)
    bad_call("--shift does not go with --tail, which uses no IRF");
  return settings;
}

RangeSettings read_ranges(const Options& options) {
  RangeSettings settings;
  if (const auto components = options.count("components", 1, kMaxComponents))
    settings.components = static_cast<int>(*components);
  // The loosest defaults, so that a range that no data could make possible is refused before any are read.
  Ranges loosest{.components = kMaxComponents, .background = {0, 1}};
  loosest.tau_ns.fill({1e-4, 1e9});
  for (const Quantity quantity : loosest.parameters()) settings.given[quantity] = options.range(name_of(quantity));
  loosest.components = settings.components_or();
  settings.over(loosest);

  const auto photons = settings.given[Quantity::kPhotons] = options.range("photons");
  if (photons && !(photons->low >= 1 && photons->high <= 1e7)) {
    bad_call("--photons {} is impossible: it lies from 1 to the limit of 10000000", to_string(*photons));
  }
  return settings;
}

void read_method_details(const Options& options, MethodSettings& settings) {
  if (settings.name != "lsm" && settings.name != "lsir")
    options.forbid({"weights"}, "a method other than lsm and lsir");
  if (settings.name != "phasor") options.forbid({"harmonic"}, "a method other than phasor");
  if (settings.name != "global") options.forbid({"segment"}, "a method other than global");
  if (!settings.model || settings.refine || options.is_on("pool"))
    options.forbid({"outputs"}, "a fit; it spares a network work");
  if (options.has("regions")) options.forbid({"segment"}, "--regions");
  if (options.has("donor")) options.forbid({"donor-tau"}, "--donor");

  // Weights that follow the model, as they are iterated, lead to the maximum of the likelihood.
  constexpr std::array kCosts{Cost::kSquaresWeightedByCount, Cost::kPoisson, Cost::kSquares};
  settings.squares =
      kCosts.at(options.choice("weights", std::array<std::string_view, 3>{"data", "model", "none"}).value_or(0));
  settings.harmonic = static_cast<int>(options.count("harmonic", 1, 1000).value_or(1));
  settings.segment_pixels = options.count("segment", 1, limit::kPixels).value_or(0);
  settings.donor_tau_ns = options.number("donor-tau", {1e-4, 1e9});
  settings.donor = options.path("donor");
  settings.deviance = options.is_on("deviance");
  if (settings.deviance) options.forbid({"outputs"}, "--deviance, which needs them all");
  for (const std::string& name : options.list("outputs")) {
    const auto quantity = find_quantity(lowercase(name));
    if (!quantity) bad_call("--outputs has {:?}, which is no map; name some such as tau_mean,fraction1", name);
    settings.outputs.push_back(*quantity);
  }
  if (!settings.outputs.empty() && (settings.donor || settings.donor_tau_ns))
    settings.outputs.push_back(Quantity::kTauMean);
}

PictureSettings read_pictures(const Options& options) {
  PictureSettings settings{.shade = options.path("shade")};
  if (options.is_on("pool")) options.forbid({"shade"}, "--pool");
  if (const auto index = options.choice("colours", ColourMap::kNames)) settings.colours = ColourMap::kNames.at(*index);
  for (const std::string& item : options.list("pictures")) {
    const std::vector<std::string_view> parts = split(item, '=');
    const std::string name = lowercase(parts[0]);
    const auto quantity = find_quantity(name);
    if (!quantity && (parts.size() > 1 || (name != "histogram" && name != "phasor" && name != "decay"))) {
      bad_call("--pictures has {:?}, but takes maps such as tau1 or tau_mean=0.5:2, and histogram, phasor or decay",
               item);
    }
    if (quantity && parts.size() > 1) {
      Options one;
      one.set("pictures", std::string(parts[1]));
      if (one.range("pictures").value_or(Interval()).fixed())
        bad_call("--pictures has {:?}, but a range is LOW:HIGH", item);
      settings.ranges[*quantity] = one.range("pictures");
    }
    if (name != "tau_mean" && std::ranges::count(settings.names, name) == 0) settings.names.push_back(name);
  }
  return settings;
}

MethodSettings read_method(const Options& options) {
  MethodSettings settings{.model = options.path("model"), .refine = options.is_on("refine")};
  const std::vector<std::string_view> names = method_names();
  if (const auto index = options.choice("method", names)) settings.name = names[*index];
  if (settings.refine && !settings.model) bad_call("--refine starts from a network: name one with --model");
  read_method_details(options, settings);
  if (!settings.model) return settings;
  options.forbid({"method", "irf", "reference", "irf-channel", "irf-window", "irf-bin-width", "irf-floor", "tail",
                  "window", "components"},
                 "--model, which has its own");
  if (!settings.refine && !options.is_on("pool")) {
    options.forbid({"tau1", "tau2", "tau3", "fraction1", "fraction2", "background", "scatter"},
                   "--model, whose ranges were set in training; it can bound --refine");
  }
  return settings;
}

}  // namespace

Ranges RangeSettings::over(Ranges defaults) const {
  const std::vector<Quantity> parameters = defaults.parameters();
  for (const Quantity quantity : Ranges{.components = kMaxComponents}.parameters()) {
    const std::optional<Interval>& range = given[quantity];
    if (!range) continue;
    if (std::ranges::count(parameters, quantity) == 0) {
      bad_call("--{} is given, but a decay of {} component{} has none", name_of(quantity), defaults.components,
               defaults.components == 1 ? "" : "s");
    }
    defaults.parameter(quantity) = *range;
  }
  defaults.settle();
  return defaults;
}

Options with_usual_method(Options options, Log& log) {
  if (options.has("model")) return options;
  if (!options.has("method")) {
    options.set("method", "mle");
    log.note("fitted by maximum likelihood (--method, --model)");
  }
  if (!options.has("irf") && !options.has("reference") && !options.has("tail")) {
    options.set("tail", "true");
    log.note("no IRF is given, so this is a tail fit (--irf)");
  }
  return options;
}

Settings read_settings(const Options& options) {
  Settings settings{.data = {.channel = options.count("channel", 0, kLastChannel),
                             .dataset = options.text("dataset").value_or(""),
                             .bins = options.count("bins", 4, limit::kBins),
                             .bin_width_ns = options.number("bin-width", kBinWidthsNs),
                             .period_ns = options.number("period", {0, 1e9}),
                             .frames = read_frames(options),
                             .frames_per_image = options.count("frames-per-image", 1, limit::kFrames).value_or(0),
                             .rebin = options.count("rebin", 1, limit::kBins).value_or(1),
                             .dead_time_ns = options.number("dead-time", {0, 1e6}),
                             .pulses_per_pixel = options.number("pulses-per-pixel", {1, 1e15}),
                             .memory_bytes = options.bytes("memory")},
                    .instrument = read_instrument(options),
                    .ranges = read_ranges(options),
                    .pixels = {.bin_radius = options.count("bin", 0, 64).value_or(0),
                               .mask = options.path("mask"),
                               .pool = options.is_on("pool"),
                               .regions = options.path("regions")},
                    .method = read_method(options),
                    .threads = options.count("threads", 1, 128).value_or(0),
                    .pictures = read_pictures(options),
                    .device = static_cast<Device>(options.choice("device", kDeviceNames).value_or(0))};
  if (settings.pixels.pool) options.forbid({"regions"}, "--pool; the table of regions has each one's pooled fit");
  settings.pixels.min_photons =
      options.number("min-photons", {0, 1e12}).value_or(settings.pixels.pool ? 0 : PixelSettings::kUsualMinPhotons);
  return settings;
}

}  // namespace annflim
