#include "deploy/calibrate/calibrate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/irf_source.h"
#include "deploy/calibrate/live_bins.h"
#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/io/fingerprint.h"

namespace annflim {
namespace {

constexpr size_t kFewestBins = 4;

void check_period(const Recording& data, const DataSettings& settings, Log& log) {
  if (!data.period_ns) {
    if (!settings.period_ns) log.note("no believable laser period is known, so earlier pulses are ignored (--period)");
    return;
  }
  const double bins = *data.period_ns / data.axis.bin_width_ns;
  if (bins < kFewestBins || bins > 1e9) {
    bad_call("a period of {:g} ns is impossible with bins of {:g} ns (--period, --bin-width)", *data.period_ns,
             data.axis.bin_width_ns);
  }
  if (data.axis.span_ns() > 1.5 * *data.period_ns) {
    log.warn("the recording is {:.3g} ns long, which is {:.1f} periods of {:.4g} ns; check --period and --bin-width",
             data.axis.span_ns(), data.axis.span_ns() / *data.period_ns, *data.period_ns);
  }
  if (!settings.period_ns)
    log.note("period {:.4g} ns ({:.4g} MHz), from the file (--period)", *data.period_ns, 1e3 / *data.period_ns);
}

IndexRange given_window(Interval window_ns, TimeAxis axis) {
  const IndexRange window = axis.bins_in(window_ns);
  if (window.size() < kFewestBins) {
    bad_call("--window {} holds {} bins of the {:g} ns that were recorded, but a fit needs {}", to_string(window_ns),
             window.size(), axis.span_ns(), kFewestBins);
  }
  return window;
}

IndexRange choose_window(const CalibrationInputs& inputs, bool is_tail, Log& log) {
  const Recording& data = inputs.recording;
  if (const auto window_ns = inputs.request.instrument.window_ns) return given_window(*window_ns, data.axis);
  if (inputs.decay.empty()) return {0, data.axis.bins};
  IndexRange window = inputs.shared_live_bins ? *inputs.shared_live_bins : find_live_bins(inputs.decay);
  if (is_tail && window.size() > 0) window.begin += find_peak(inputs.decay.subspan(window.begin, window.size()));
  if (window.size() < kFewestBins)
    bad_data("{} has photons in {} usable bins, but a fit needs {}", data.name, window.size(), kFewestBins);
  const Interval window_ns = data.axis.time_ns(window);
  log.note("window {:.3f}:{:.3f} ns, bins {} to {}: the live bins{} (--window)", window_ns.low, window_ns.high,
           window.begin, window.end - 1, is_tail ? " from the peak on, to which a tail fit's fractions refer" : "");
  return window;
}

Irf estimated_irf(const Instrument& instrument, const CalibrationInputs& inputs, Log& log) {
  if (inputs.decay.empty()) bad_call("--irf auto needs data to estimate it from: give --like DATA");
  if (!shows_rise(instrument, inputs.decay))
    bad_data("--irf auto needs a rising edge with enough photons in the window; use --tail");
  Irf irf = estimate_irf(instrument, inputs.decay);
  log.note("IRF: peak at {:.3f} ns, {:.3f} ns wide, estimated from the pooled decay of {} (--irf)", irf.peak_ns(),
           irf.fwhm_ns(), inputs.recording.name);
  return irf;
}

void warn_if_estimated(const Instrument& instrument, Log& log) {
  if (instrument.irf_is_estimated)
    log.warn(
        "the IRF is estimated, not measured: lifetimes can be 10% off even where the fit is good, so compare only "
        "within one estimate");
}

/// Echoes can come from the IRF's own sample and light path, and then the data lack them.
void drop_false_echoes(Instrument& instrument, const Irf& irf, std::span<const double> decay, const Request& request,
                       Log& log) {
  Instrument direct = instrument;
  const Irf& pulse = direct.irf.emplace(main_pulse(irf));
  const double share =
      1 - std::reduce(pulse.counts.begin(), pulse.counts.end()) / std::reduce(irf.counts.begin(), irf.counts.end());
  if (share < 1e-3) return;
  const SpectrumOptions options = spectrum_options(request.ranges);
  if (!request.instrument.shift_ns)
    direct.shift_ns = instrument.shift_ns = fit_shift(instrument, decay, options).shift_ns;
  constexpr double kClearGain = 10;
  if (fit_spectrum(direct, decay, options).deviance + kClearGain > fit_spectrum(instrument, decay, options).deviance)
    return;
  log.note("IRF: echoes with {:.2g}% of its light dropped, since the data fit better without them (--irf-window)",
           100 * share);
  instrument = direct;
}

double choose_shift_ns(const Instrument& instrument, std::span<const double> decay, const Request& request, Log& log) {
  if (request.instrument.shift_ns) return *request.instrument.shift_ns;
  if (decay.empty()) return 0;
  if (!shows_rise(instrument, decay)) {
    log.warn(
        "the window shows no rising edge with enough photons, so the IRF's shift is taken as 0 (--shift, --window)");
    return 0;
  }
  const ShiftFit fit = fit_first_shift(instrument, decay, spectrum_options(request.ranges));
  log.note("IRF shift {:.4f} ns ({:.2f} bins), fitted on the pooled decay (--shift)", fit.shift_ns,
           fit.shift_ns / instrument.axis.bin_width_ns);
  const double width_ns = instrument.irf.value_or(Irf()).fwhm_ns();
  if (width_ns < 0.7 * instrument.axis.bin_width_ns) {
    log.warn(
        "the bins are wider than the IRF, so its fitted shift can put short lifetimes 20% off; give --shift, from a "
        "fit on finer bins");
  }
  if (std::abs(fit.shift_ns) > std::max(5 * width_ns, 8 * instrument.axis.bin_width_ns)) {
    log.warn("a shift of {:.3g} ns is very large; was the IRF recorded on this instrument, with the same settings?",
             fit.shift_ns);
  }
  return fit.shift_ns;
}

void add_response(const CalibrationInputs& inputs, Instrument& instrument, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  const std::span<const double> decay = inputs.decay;
  instrument.irf_is_estimated = settings.estimates_irf();
  const Irf irf =
      settings.estimates_irf() ? estimated_irf(instrument, inputs, log) : load_irf(settings, inputs.recording, log);
  instrument.irf = irf;
  warn_if_estimated(instrument, log);
  if (!decay.empty() && !settings.irf_window_ns && !settings.reference_tau_ns && shows_rise(instrument, decay)) {
    instrument.shift_ns = settings.shift_ns.value_or(0);
    drop_false_echoes(instrument, irf, decay, inputs.request, log);
  }
  instrument.shift_ns = choose_shift_ns(instrument, decay, inputs.request, log);
  if (!instrument.period_ns && irf.peak_ns() + instrument.shift_ns > instrument.window_ns().high) {
    bad_data("the IRF peaks at {:.3g} ns, after the window's end at {:.3g} ns (--shift, --window)",
             irf.peak_ns() + instrument.shift_ns, instrument.window_ns().high);
  }
}

/// Marks where the pulse is, so that a tail fit can start there and can tell that it has moved.
void add_pulse_marks(std::span<const double> decay, Calibration& calibration) {
  Instrument& instrument = calibration.instrument;
  calibration.peak_bin = instrument.window.begin;
  if (decay.empty()) return;
  calibration.peak_bin += find_peak(in_window(decay, instrument));
  if (!instrument.irf) instrument.rise_ns = find_rise_ns(instrument, decay);
}

void require_same_irf(const Calibration& stored, const Recording& recording, const Request& request) {
  const InstrumentSettings& settings = request.instrument;
  const std::optional<Irf>& irf = stored.instrument.irf;
  if (!settings.irf || (settings.estimates_irf() && stored.instrument.irf_is_estimated)) return;
  if (irf && !settings.estimates_irf()) {
    Recording same = recording;
    same.axis = stored.instrument.axis;
    same.stored_axis.bin_width_ns = same.axis.bin_width_ns / static_cast<double>(request.data.rebin);
    same.period_ns = stored.instrument.period_ns;
    Log repeated;
    const Irf given = load_irf(settings, same, repeated);
    if (given == *irf || main_pulse(given) == *irf) return;
  }
  bad_call("the IRF {} is not that of --calibration {}; leave out one of the two", *settings.irf,
           to_utf8(settings.calibration.value_or("")));
}

}  // namespace

void require_response(const InstrumentSettings& settings) {
  if (!settings.irf && !settings.tail)
    bad_call(
        "give the instrument's response with --irf FILE or --reference FILE, estimate it by --irf auto, or fit "
        "without one by --tail");
}

SpectrumOptions spectrum_options(const RangeSettings& ranges) {
  return {ranges.given[Quantity::kTau1].value_or(Interval{}).low,
          ranges.given[Quantity::kScatter].value_or(Interval{}).high > 0};
}

std::string calibration_settings(const Request& request, bool is_tail_method) {
  constexpr std::array<std::string_view, 13> kOthers{"model", "channel",   "detector", "dataset",   "axes",
                                                     "rebin", "bin-width", "period",   "dead-time", "components",
                                                     "tau1",  "scatter",   "bins"};
  Json json = Json::object();
  for (const auto& [name, values] : request.given.all()) {
    const OptionSpec& option = *request.given.spec_of(name);
    if (option.group != "Instrument" && std::ranges::count(kOthers, name) == 0) continue;
    json[name] = names_file(option, values.back()) ? Fingerprint::of(utf8_path(values.back())).content
                                                   : lowercase(values.back());
  }
  if (is_tail_method) json["tail"] = "true";
  return to_text(json);
}

Calibration calibrate(const CalibrationInputs& inputs) {
  const Recording& data = inputs.recording;
  const Request& request = inputs.request;
  const InstrumentSettings& settings = request.instrument;
  if (data.axis.bin_width_ns == 0)
    bad_call("{} does not say how wide its bins are; give --bin-width, in ns", data.name);
  const bool is_tail = settings.tail || inputs.is_tail_method;
  if (!is_tail) require_response(settings);
  Log log;
  check_period(data, request.data, log);
  require_shift_within(settings.shift_ns, data.axis);
  Calibration calibration{.channel = data.channel,
                          .instrument = {.axis = data.axis, .period_ns = data.period_ns},
                          .components = request.ranges.components,
                          .is_shift_given = settings.shift_ns.has_value(),
                          .made_from = data.name,
                          .settings = calibration_settings(request, inputs.is_tail_method)};
  Instrument& instrument = calibration.instrument;
  if (data.channel.among.count > 1) instrument.channel = data.channel.channel();
  if (data.channel.among.are_numbered) instrument.detector = data.channel.detector;
  instrument.window = choose_window(inputs, is_tail, log);
  if (!is_tail) add_response(inputs, instrument, log);
  add_pulse_marks(inputs.decay, calibration);
  if (is_tail && settings.irf) {
    instrument.window.begin = calibration.peak_bin;
    log.note("this method is a tail fit from the peak at {:.3f} ns, and uses no IRF; lsir does",
             instrument.window_ns().low);
  }
  calibration.origins = {{"bin_width", request.data.bin_width_ns ? "--bin-width" : "the file"},
                         {"period", request.data.period_ns ? "--period" : "the file"},
                         {"window", settings.window_ns ? "--window" : "the live bins"},
                         {"irf", is_tail                    ? "none"
                                 : settings.estimates_irf() ? "estimated"
                                                            : settings.irf.value_or("")},
                         {"shift", is_tail             ? "none"
                                   : settings.shift_ns ? "--shift"
                                                       : "fitted"}};
  calibration.notes = log.notes();
  calibration.warnings = log.warnings();
  return calibration;
}

Calibration calibration_of(const Model& model, const Recording& recording, const Request& request) {
  Log log;
  const Instrument& instrument = model.instrument;
  warn_if_estimated(instrument, log);
  const double peak_ns =
      instrument.irf ? instrument.irf->peak_ns() + instrument.shift_ns + instrument.irf->fwhm_ns() / 2 : 0;
  return {.channel = recording.channel,
          .instrument = instrument,
          .peak_bin =
              std::clamp(instrument.axis.bins_in({0, peak_ns}).end, instrument.window.begin, instrument.window.end - 1),
          .components = model.ranges.components,
          .model_hash = model.hash,
          .made_from = model.name,
          .settings = calibration_settings(request, false),
          .origins = {{"bin_width", "the model"},
                      {"period", "the model"},
                      {"window", "the model"},
                      {"irf", "the model"},
                      {"shift", "the model"}},
          .warnings = log.warnings()};
}

Calibration reuse_calibration(Calibration stored, const Recording& recording, const Request& request,
                              const Model* model) {
  const std::string name = to_utf8(request.instrument.calibration.value_or(""));
  Instrument& instrument = stored.instrument;
  if (model != nullptr && (instrument.irf != model->instrument.irf || instrument.window != model->instrument.window)) {
    bad_call("{} has another IRF or window than {}; train for it with annflim train --like DATA --calibration {}", name,
             model->name, name);
  }
  require_same_irf(stored, recording, request);
  if (const auto window_ns = request.instrument.window_ns) {
    instrument.window = given_window(*window_ns, instrument.axis);
    stored.peak_bin = std::clamp(stored.peak_bin, instrument.window.begin, instrument.window.end - 1);
    stored.origins["window"] = "--window";
    std::erase_if(stored.notes, [](const std::string& note) { return note.ends_with("(--window)"); });
  }
  if (request.ranges.components) stored.components = request.ranges.components;
  return request.instrument.tail ? as_tail_fit(std::move(stored)) : stored;
}

Calibration as_tail_fit(Calibration calibration) {
  Instrument& instrument = calibration.instrument;
  if (!instrument.irf) return calibration;
  instrument.irf.reset();
  instrument.irf_is_estimated = false;
  instrument.shift_ns = 0;
  instrument.window.begin = std::max(instrument.window.begin, calibration.peak_bin);
  calibration.origins["irf"] = calibration.origins["shift"] = "none";
  calibration.notes = {
      fmt::format("this is a tail fit from the peak at {:.3f} ns, and leaves the calibration's IRF aside",
                  instrument.window_ns().low)};
  calibration.warnings.clear();
  return calibration;
}

}  // namespace annflim
