#include "deploy/calibrate/calibrate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "deploy/calibrate/cameras/gated_response.h"
#include "deploy/calibrate/decay_shape.h"
#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/irf_source.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/deviance.h"
#include "deploy/fit/optimisers.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/io/fingerprint.h"

namespace annflim {
namespace {

void check_period(const Recording& data, const DataSettings& settings, std::span<const double> decay, Log& log) {
  if (!data.period_ns) return;
  const double bins = *data.period_ns / data.axis.bin_width_ns;
  if (bins < kFewestBins || bins > 1e9) {
    bad_call("a period of {:g} ns is impossible with bins of {:g} ns (--period, --bin-width)", *data.period_ns,
             data.axis.bin_width_ns);
  }
  // Some instruments pad a histogram with zeros.
  const double span_ns = decay.empty() ? data.axis.span_ns() : data.axis.time_ns(find_tac_range(decay)).span();
  if (span_ns > threshold::kRecordedPeriods * *data.period_ns)
    log.diagnose("several_periods", span_ns, span_ns / *data.period_ns, *data.period_ns);
  if (!settings.period_ns)
    log.note("period {:.4g} ns ({:.4g} MHz), from the file (--period)", *data.period_ns, 1e3 / *data.period_ns);
}

Irf estimated_irf(const Instrument& instrument, const CalibrationInputs& inputs, Log& log) {
  if (inputs.decay.empty())
    bad_call(
        "give the instrument's response with --irf FILE, or data to estimate it from with --like DATA, or use --tail");
  if (!shows_rise(instrument, inputs.decay))
    bad_data("--irf auto needs a rising edge with enough photons in the window; use --tail");
  Irf irf = estimate_irf(instrument, inputs.decay, inputs.threads);
  log.note("IRF: peak at {:.3f} ns, {:.3f} ns wide, estimated from the pooled decay of {} (--irf)", irf.peak_ns(),
           irf.fwhm_ns(), inputs.recording.name);
  return irf;
}

/// Echoes can come from the IRF's own sample and light path, and then the data lack them.
void drop_false_echoes(Instrument& instrument, const Irf& irf, std::span<const double> decay, const Request& request,
                       Log& log) {
  Instrument direct = instrument;
  const Irf& pulse = direct.irf.emplace(main_pulse(irf));
  const double fraction =
      1 - std::reduce(pulse.counts.begin(), pulse.counts.end()) / std::reduce(irf.counts.begin(), irf.counts.end());
  if (fraction < 1e-3) return;
  const SpectrumOptions options = spectrum_options(request.ranges);
  if (!request.instrument.shift_ns)
    direct.shift_ns = instrument.shift_ns = fit_shift(instrument, decay, options).shift_ns;
  constexpr double kClearReduction = 10;
  if (fit_spectrum(direct, decay, options).deviance + kClearReduction >
      fit_spectrum(instrument, decay, options).deviance)
    return;
  log.note("IRF: echoes with {:.2g}% of its light dropped, since the data fit better without them (--irf-window)",
           100 * fraction);
  instrument = direct;
}

void add_shift(Instrument& instrument, std::span<const double> decay, const Request& request, Log& log) {
  instrument.shift_ns = request.instrument.shift_ns.value_or(0);
  instrument.shift_sigma_ns = instrument.broadening_ns2 = 0;
  if (request.instrument.shift_ns || decay.empty()) return;
  if (!shows_rise(instrument, decay)) {
    log.diagnose("no_rising_edge");
    return;
  }
  const ShiftFit fit = fit_first_shift(instrument, decay, spectrum_options(request.ranges));
  instrument.shift_ns = fit.shift_ns;
  instrument.shift_sigma_ns = fit.sigma_ns;
  if (follow_slow_rise(instrument, decay, fit.options, log)) return;
  // The decay is of pixels that are not aligned yet, and so is wider than any file's will be.
  if (!instrument.shift_map) {
    const Broadening broadening = fit_broadening(instrument, decay, fit.options);
    if (!instrument.irf_is_estimated &&
        follow_pulse_width(instrument, decay, broadening, IrfAge::kOfTheseData, fit.options, log))
      return;
    if (std::abs(broadening.variance_ns2) > threshold::kSigmas * broadening.sigma_ns2)
      instrument.broadening_ns2 = broadening.variance_ns2;
  }
  log.note("IRF shift {:.4f} ns ({:.2f} bins), fitted on the pooled decay (--shift)", fit.shift_ns,
           fit.shift_ns / instrument.axis.bin_width_ns);
  const double width_ns = instrument.irf.value_or(Irf()).fwhm_ns();
  if (!instrument.irf_is_estimated && width_ns < threshold::kLeastIrfWidthBins * instrument.axis.bin_width_ns)
    log.diagnose("bins_wider_than_irf");
  if (std::abs(fit.shift_ns) >
      std::max(threshold::kLargeShiftWidths * width_ns, threshold::kLargeShiftBins * instrument.axis.bin_width_ns)) {
    log.diagnose("large_shift", fit.shift_ns);
  }
}

void add_response(const CalibrationInputs& inputs, Instrument& instrument, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  const std::span<const double> decay = inputs.decay;
  const auto [irf, noise, shift_map, is_estimated] =
      settings.estimates_irf() ? LoadedIrf{.irf = estimated_irf(instrument, inputs, log), .is_estimated = true}
                               : load_irf(settings, {inputs.recording, decay, instrument.window}, log);
  instrument.irf = irf;
  instrument.irf_is_estimated = is_estimated;
  instrument.irf_shape_doubt = is_estimated ? 1 : 0;
  instrument.irf_noise = noise;
  instrument.shift_map = shift_map;
  if (is_estimated) log.diagnose("estimated_irf");
  if (!decay.empty() && !is_estimated && !settings.irf_window_ns && !settings.reference_tau_ns &&
      shows_rise(instrument, decay)) {
    instrument.shift_ns = settings.shift_ns.value_or(0);
    drop_false_echoes(instrument, irf, decay, inputs.request, log);
  }
  add_shift(instrument, decay, inputs.request, log);
  if (!decay.empty())
    instrument.irf_shape_doubt = shape_doubt_of(instrument, decay, spectrum_options(inputs.request.ranges));
  if (!instrument.period_ns && irf.peak_ns() + instrument.shift_ns > instrument.window_ns().high) {
    bad_data("the IRF peaks at {:.3g} ns, after the window's end at {:.3g} ns (--shift, --window)",
             irf.peak_ns() + instrument.shift_ns, instrument.window_ns().high);
  }
}

/// Before the pulse, only the tail of the one before can fall. Nothing unless the decay clearly has that.
std::optional<double> period_of_earlier_pulses(Instrument instrument, std::span<const double> fine_decay,
                                               const Request& request) {
  const double span_ns = instrument.axis.time_ns({0, find_tac_range(fine_decay).end}).high;
  const double whole_ns = instrument.axis.span_ns();
  const std::vector<double> decay = instrument.coarsen_to_pulse()(fine_decay);
  const auto spectrum_with = [&](std::optional<double> period_ns) {
    instrument.period_ns = period_ns;
    return fit_spectrum(instrument, decay, spectrum_options(request.ranges));
  };
  const double without = spectrum_with(std::nullopt).deviance;
  if (spectrum_with(span_ns).deviance > without - kCriticalValue &&
      spectrum_with(1.25 * span_ns).deviance > without - kCriticalValue)
    return std::nullopt;
  const Minimum best = minimise([&](double period_ns) { return spectrum_with(period_ns).deviance; },
                                {span_ns, 2 * span_ns}, 4, span_ns / 100);
  const double dispersion =
      dispersion_at_any_scale(instrument.response(), in_window(decay, instrument), spectrum_with(best.at).expected);
  const double critical_value = critical_value_with_misfit(kCriticalValue, dispersion);
  if (without - best.value < 2 * critical_value) return std::nullopt;
  // Most instruments record one period.
  for (const double period_ns : {whole_ns, span_ns}) {
    if (period_ns < 1.1 * span_ns && spectrum_with(period_ns).deviance < best.value + critical_value / 2)
      return period_ns;
  }
  return best.at;
}

/// Marks where the pulse is, so that a tail fit can start there and can tell that it has moved.
void add_pulse_marks(std::span<const double> decay, Calibration& calibration) {
  Instrument& instrument = calibration.instrument;
  calibration.peak_bin = instrument.window.begin;
  if (decay.empty()) return;
  calibration.peak_bin += find_peak(in_window(decay, instrument));
  if (!instrument.irf) instrument.rise_ns = find_rise_ns(instrument, decay);
}

/// With the instrument's timing, for data that may have none.
Recording timed_like(const Instrument& instrument, Recording recording, const Request& request) {
  recording.axis = instrument.axis;
  recording.stored_axis.bin_width_ns = instrument.axis.bin_width_ns / static_cast<double>(request.data.rebin);
  recording.period_ns = instrument.period_ns;
  return recording;
}

void take_new_irf(const Recording& recording, const Request& request, std::span<const double> decay,
                  Calibration& calibration) {
  const InstrumentSettings& settings = request.instrument;
  Instrument& instrument = calibration.instrument;
  if (!instrument.irf) bad_call("--irf does not go with {}, a tail model", calibration.made_from);
  // The reference of phase steps calibrates the counts themselves.
  if (instrument.axis.has_phases()) return;
  if (instrument.axis.gates)
    bad_call("--irf does not go with {}, a model of gates, which has its own; leave out --model to take another",
             calibration.made_from);
  require_same_timing(recording, calibration);
  Log log;
  log.note("the model is adapted to the IRF {}", settings.irf.value_or(""));
  instrument.shift_ns = 0;
  add_response({timed_like(instrument, recording, request), decay, request}, instrument, log);
  calibration.peak_bin = instrument.peak_bin();
  calibration.is_shift_given = settings.shift_ns.has_value();
  calibration.origins["irf"] = settings.irf.value_or("");
  calibration.origins["shift"] = settings.shift_ns ? "--shift" : "fitted";
  calibration.diagnostics = log.all();
}

void require_same_irf(const Calibration& stored, const Recording& recording, const Request& request) {
  const InstrumentSettings& settings = request.instrument;
  const std::optional<Irf>& irf = stored.instrument.irf;
  if (settings.irf && !settings.estimates_irf() && stored.instrument.axis.gates && !stored.instrument.axis.has_phases())
    bad_call("--calibration {} has the IRF of its gates; leave out one of the two",
             to_utf8(settings.calibration.value_or("")));
  if (!settings.irf || stored.instrument.axis.has_phases() ||
      (settings.estimates_irf() && stored.instrument.irf_is_estimated))
    return;
  if (irf && !settings.estimates_irf()) {
    const Recording same = timed_like(stored.instrument, recording, request);
    Log repeated;
    const Irf given = load_irf(settings, {same, {}, stored.instrument.window}, repeated).irf;
    if (given == *irf || main_pulse(given) == *irf) return;
  }
  bad_call("the IRF {} is not that of --calibration {}; leave out one of the two", *settings.irf,
           to_utf8(settings.calibration.value_or("")));
}

}  // namespace

SpectrumOptions spectrum_options(const RangeSettings& ranges) {
  return {ranges.given[Quantity::kTau1].value_or(Interval{}).low,
          ranges.given[Quantity::kScatter].value_or(Interval{}).high > 0};
}

std::string calibration_settings(const Request& request, bool is_tail_method) {
  constexpr std::array<std::string_view, 12> kOthers{"model",     "channel",    "detector",  "dataset",
                                                     "axes",      "rebin",      "bin-width", "period",
                                                     "dead-time", "components", "tau1",      "scatter"};
  Json json = Json::object();
  for (const auto& [name, values] : request.given.all()) {
    const OptionSpec& option = *request.given.spec_of(name);
    if (option.group != "Instrument" && option.group != "Camera" && std::ranges::count(kOthers, name) == 0) continue;
    json[name] = names_file(option, values.back()) ? Fingerprint::of(files_of_data(utf8_path(values.back()))[0]).content
                                                   : lowercase(values.back());
  }
  if (is_tail_method) json["tail"] = "true";
  return to_text(json);
}

namespace {

void name_origins_of_gates(const Request& request, Calibration& calibration) {
  const InstrumentSettings& settings = request.instrument;
  const Instrument& instrument = calibration.instrument;
  calibration.origins = {{"bin_width", "the gates"},
                         {"period", request.data.period_ns ? "--period" : "the file"},
                         {"window", settings.window_ns ? "--window" : "the gates"},
                         {"irf", !instrument.irf               ? "none"
                                 : instrument.irf_is_estimated ? "estimated"
                                                               : settings.irf.value_or("none")},
                         {"shift", settings.shift_ns               ? "--shift"
                                   : instrument.shift_sigma_ns > 0 ? "fitted"
                                                                   : "none"}};
}

void name_origins(const Request& request, bool has_period_of_file, bool is_tail, Calibration& calibration) {
  const InstrumentSettings& settings = request.instrument;
  calibration.origins = {{"bin_width", request.data.bin_width_ns ? "--bin-width" : "the file"},
                         {"period", request.data.period_ns ? "--period"
                                    : has_period_of_file   ? "the file"
                                                           : "the pulses"},
                         {"window", settings.window_ns ? "--window" : "the valid TAC range"},
                         {"irf", is_tail                    ? "none"
                                 : settings.estimates_irf() ? "estimated"
                                                            : settings.irf.value_or("")},
                         {"shift", is_tail             ? "none"
                                   : settings.shift_ns ? "--shift"
                                                       : "fitted"}};
}

}  // namespace

Calibration calibrate(const CalibrationInputs& given) {
  Recording data = given.recording;
  const Request& request = given.request;
  const CalibrationInputs inputs{data,         given.decay, request, given.is_tail_method, given.shared_tac_range,
                                 given.threads};
  const InstrumentSettings& settings = request.instrument;
  if (data.axis.bin_width_ns == 0)
    bad_call("{} does not say how wide its bins are; give --bin-width, in ns", data.name);
  bool is_tail = settings.tail || inputs.is_tail_method;
  Log log;
  if (const SharedGates gates = gates_of_recording(inputs)) {
    data.axis = TimeAxis::of(gates);
    data.start_ns = 0;
  } else if (const auto found_ns = request.data.period_ns ? std::nullopt : find_period_ns(inputs.decay, data)) {
    data.period_ns = found_ns;
    log.diagnose("period_found", *found_ns);
  } else {
    check_period(data, request.data, inputs.decay, log);
  }
  const bool has_period = data.period_ns.has_value();
  require_shift_within(settings.shift_ns, data.axis);
  Calibration calibration{.channel = data.channel,
                          .instrument = {.axis = data.axis, .period_ns = data.period_ns},
                          .components = request.ranges.components,
                          .is_shift_given = settings.shift_ns.has_value(),
                          .is_window_found = !settings.window_ns,
                          .made_from = data.name,
                          .settings = calibration_settings(request, inputs.is_tail_method)};
  Instrument& instrument = calibration.instrument;
  instrument.start_ns = data.start_ns;
  if (given.recording.period_ns && data.period_ns)
    instrument.pulses_per_sync = static_cast<int>(std::lround(*given.recording.period_ns / *data.period_ns));
  if (data.channel.among.count > 1) instrument.channel = data.channel.channel();
  if (data.channel.among.are_numbered) instrument.detector = data.channel.detector;
  if (data.axis.gates) {
    calibrate_gates(inputs, calibration, log);
    name_origins_of_gates(request, calibration);
    calibration.diagnostics = log.all();
    return calibration;
  }
  if (!is_tail && !settings.irf && !inputs.decay.empty()) {
    Log repeated;
    choose_window(inputs, false, instrument, repeated);
    if (is_shaped_like_irf(inputs.decay, data.name)) log.diagnose("looks_like_irf", data.name);
    is_tail = !shows_rise(instrument, inputs.decay);
    if (is_tail) log.diagnose("tail_fit");
  }
  choose_window(inputs, is_tail, instrument, log);
  if (!is_tail) {
    Log own;
    add_response(inputs, instrument, own);
    if (!data.period_ns && !request.data.period_ns && !inputs.decay.empty())
      data.period_ns = instrument.period_ns = period_of_earlier_pulses(instrument, inputs.decay, request);
    if (data.period_ns && !has_period) {
      log.diagnose("period_estimated", *data.period_ns);
      add_response(inputs, instrument, log);
    } else {
      log.add(own.all());
    }
  }
  if (!data.period_ns && !request.data.period_ns)
    log.note("no believable laser period is known, so earlier pulses are ignored (--period)");
  add_pulse_marks(inputs.decay, calibration);
  if (is_tail && !settings.estimates_irf()) {
    if (instrument.tail_start_bin == 0) instrument.window.begin = calibration.peak_bin;
    log.note("this method is a tail fit from the peak at {:.3f} ns, and uses no IRF; lsir does",
             instrument.start_ns + instrument.tail_start_ns());
  }
  name_origins(request, data.period_ns == given.recording.period_ns, is_tail, calibration);
  calibration.diagnostics = log.all();
  return calibration;
}

Calibration reuse_calibration(Calibration stored, const Recording& recording, const Request& request,
                              std::span<const double> decay) {
  Instrument& instrument = stored.instrument;
  stored.channel = recording.channel;
  if (stored.settings.empty()) stored.settings = calibration_settings(request, false);
  const Recording timed = timed_like(instrument, recording, request);
  if (const auto window_ns = request.instrument.window_ns) {
    instrument.window = given_window(*window_ns, timed);
    stored.peak_bin = std::clamp(stored.peak_bin, instrument.window.begin, instrument.window.end - 1);
    stored.origins["window"] = "--window";
    stored.is_window_found = false;
    std::erase_if(stored.diagnostics, [](const Diagnostic& found) { return found.id == "window"; });
  }
  exclude_times(request.instrument, timed, instrument);
  if (std::exchange(stored.takes_new_irf, false) && request.instrument.irf) {
    take_new_irf(recording, request, decay, stored);
  } else {
    require_same_irf(stored, recording, request);
  }
  if (!request.instrument.maps_shift && instrument.shift_map)
    bad_call("the IRF of {} is that of aligned pixels, so --no-shift-map needs a new one", stored.made_from);
  if (request.ranges.components || request.ranges.chooses_components) stored.components = request.ranges.components;
  return request.instrument.tail ? as_tail_fit(std::move(stored)) : stored;
}

Calibration as_tail_fit(Calibration calibration) {
  Instrument& instrument = calibration.instrument;
  if (!instrument.irf) return calibration;
  if (instrument.axis.has_phases()) bad_call("phase steps have no tail to fit; use --method phasor, mle or lsir");
  if (instrument.axis.gates) instrument.window = gates_after_pulse(instrument);
  if (instrument.window.size() < 2)
    bad_call("no two gates open after the pulse, so there is no tail to fit; use --method mle or lsir");
  const auto rise_bins = static_cast<size_t>(2.5 * instrument.irf->fwhm_ns() / instrument.axis.bin_width_ns) + 2;
  instrument.irf.reset();
  instrument.irf_is_estimated = false;
  instrument.irf_shape_doubt = 0;
  if (!instrument.axis.gates) instrument.shift_map.reset();
  instrument.shift_ns = instrument.shift_sigma_ns = 0;
  if (!instrument.axis.gates) instrument.start_tail_at(calibration.peak_bin, rise_bins);
  calibration.origins["irf"] = calibration.origins["shift"] = "none";
  calibration.diagnostics = {
      {.text = fmt::format("this is a tail fit from the peak at {:.3f} ns, and leaves the calibration's IRF aside",
                           instrument.start_ns + instrument.tail_start_ns())}};
  return calibration;
}

}  // namespace annflim
