#include "deploy/calibrate/drift.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/live_bins.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tolerances.h"
#include "deploy/core/error.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

void check_timing(const DriftInputs& inputs, Log& log) {
  const Recording& data = inputs.recording;
  const Instrument& instrument = inputs.calibration.instrument;
  const Model* model = inputs.model;
  require_same_timing(data, instrument, model, inputs.calibration.made_from);
  if (data.axis.bin_width_ns == 0) {
    log.note("{} has no timing of its own, and takes the {} (--bin-width, --period)", data.name,
             model != nullptr ? "model's" : "calibration's");
  }
  if (model != nullptr && data.period_ns && !instrument.period_ns &&
      *data.period_ns < 6 * model->ranges.of(Quantity::kTauMean).high) {
    log.warn("{} has a period of {:.4g} ns, but the model ignores earlier pulses; train it with --period", data.name,
             *data.period_ns);
  }
}

void check_channel(const DriftInputs& inputs, Log& log) {
  const ChannelChoice& chosen = inputs.recording.channel;
  const Instrument& instrument = inputs.calibration.instrument;
  const char* origin = inputs.model != nullptr ? "the model was trained for" : "the calibration is of";
  if (instrument.detector && chosen.among.are_numbered) {
    if (*instrument.detector != chosen.detector)
      log.warn("this is detector {}, but {} detector {}, whose IRF may differ", chosen.detector, origin,
               *instrument.detector);
  } else if (instrument.channel && chosen.among.count > 1 && *instrument.channel != chosen.channel()) {
    log.warn("this is channel {}, but {} channel {}, whose IRF may differ", chosen.channel(), origin,
             *instrument.channel);
  }
}

/// Electronics with other limits record nothing at an end of the window, right beside a level far above zero.
void check_live_bins(const DriftInputs& inputs, Log& log) {
  constexpr ptrdiff_t kLevelBins = 4;
  constexpr double kClearLevel = 10;
  const std::span<const double> counts = in_window(inputs.decay, inputs.calibration.instrument);
  const double peak = std::ranges::max(counts);
  const auto is_cut_off = [&](const auto& edge, const auto& end) {
    const auto live = std::find_if(edge, end, [](double count) { return count > 0; });
    if (live - edge < 2 || end - live <= kLevelBins) return false;
    const auto [least, most] = std::minmax_element(live + 1, live + 1 + kLevelBins);
    return *least > kClearLevel && *most < 2 * *least && *most < peak / 3;
  };
  if (is_cut_off(counts.begin(), counts.end()) || is_cut_off(counts.rbegin(), counts.rend())) {
    const Interval live_ns = inputs.calibration.instrument.axis.time_ns(find_live_bins(inputs.decay));
    log.warn(
        "{} was recorded only from {:.2f} to {:.2f} ns, which is less than the window, so its fit is biased (--window)",
        inputs.recording.name, live_ns.low, live_ns.high);
  }
}

/// Its fractions refer to the start of the window, and a pulse that reaches into that lengthens the lifetimes.
void check_pulse_of_tail_fit(const Instrument& instrument, std::span<const double> decay, Log& log) {
  const std::optional<double> rise_ns = find_rise_ns(instrument, decay);
  if (!rise_ns || !instrument.rise_ns) return;
  const double move_ns = *rise_ns - *instrument.rise_ns;
  if (std::abs(move_ns) > std::max(tolerance::kTailPulseMoveNs, instrument.axis.bin_width_ns)) {
    log.warn(
        "the pulse comes {:.2g} ns {} than in the calibration, which biases a tail fit; fit with an IRF, or calibrate "
        "these data on their own",
        std::abs(move_ns), move_ns > 0 ? "later" : "earlier");
  }
}

}  // namespace

void require_same_timing(const Recording& data, const Instrument& instrument, const Model* model,
                         std::string_view made_from) {
  const auto difference = timing_difference(data, instrument.axis, instrument.period_ns);
  if (!difference) return;
  if (model == nullptr) {
    bad_data("{} has {}, but the calibration from {} has {}; give the same --rebin, or calibrate it on its own",
             data.name, difference->found, made_from, difference->wanted);
  }
  bad_data(
      "{} has {}, but {} was trained for {}; train one for this instrument: annflim train --like {} --irf IRF -o MODEL",
      data.name, difference->found, model->name, difference->wanted, data.name);
}

bool has_irf_of(const Model* model, const Calibration& calibration, const Request& request) {
  return model != nullptr && !request.instrument.irf && calibration.instrument.irf == model->instrument.irf;
}

void require_shift_within(std::optional<double> shift_ns, TimeAxis axis) {
  if (std::abs(shift_ns.value_or(0)) > axis.span_ns())
    bad_call("--shift {:g} is longer than the recording; it is in ns", shift_ns.value_or(0));
}

bool drift_needs_decay(const Calibration& calibration, const Request& request, const Model* model) {
  const Instrument& instrument = calibration.instrument;
  return model == nullptr || (!request.instrument.shift_ns && (instrument.irf || instrument.rise_ns));
}

Instrument with_drift(Instrument instrument, std::span<const double> decay, const Model* model,
                      const RangeSettings& ranges, Log& log) {
  if (!shows_rise(instrument, decay)) {
    log.note("the data show no rising edge with enough photons, so drift is taken as 0 (--shift)");
    return instrument;
  }
  const ShiftFit fit = fit_first_shift(
      instrument, decay,
      model != nullptr ? SpectrumOptions{.with_scatter = model->ranges.scatter.high > 0} : spectrum_options(ranges));
  const char* since = model != nullptr ? "since training" : "from the calibration";
  const double drift_ns = fit.shift_ns - instrument.shift_ns;
  const double width_ns = instrument.axis.bin_width_ns;
  instrument.shift_sigma_ns = fit.sigma_ns;
  check_pulse_width(instrument, fit_broadening(instrument.shifted_by(drift_ns), decay, fit.options), model != nullptr,
                    log);
  if (std::abs(drift_ns) < 2 * fit.sigma_ns) {
    log.note("no drift {}: {:.4f} +- {:.4f} ns (--shift)", since, drift_ns, fit.sigma_ns);
    return instrument;
  }
  log.note("drift {} {:.4f} ns ({:.2f} bins), made up for (--shift)", since, drift_ns, drift_ns / width_ns);
  const double clear_drift_ns = std::abs(drift_ns) - 3 * fit.sigma_ns;
  if (model != nullptr && clear_drift_ns > tolerance::kDriftBins * width_ns) {
    log.warn(
        "a drift of {:.1f} bins is more than the {:g} that can be made up for reliably; record a new IRF and train "
        "again (--model)",
        drift_ns / width_ns, tolerance::kDriftBins);
  } else if (model == nullptr &&
             clear_drift_ns > std::max(instrument.irf.value_or(Irf()).fwhm_ns(), tolerance::kDriftBins * width_ns)) {
    log.warn("a drift of {:.2g} ns is more than the IRF is wide; were all files recorded with the same settings?",
             drift_ns);
  }
  return instrument.shifted_by(drift_ns);
}

Instrument instrument_of_file(const DriftInputs& inputs, Log& log) {
  check_timing(inputs, log);
  check_channel(inputs, log);
  Instrument instrument = inputs.calibration.instrument;
  const Model* model = inputs.model;
  if (model == nullptr) {
    // Within their tolerance, the file's own are the more exact. A network cannot follow them.
    if (inputs.recording.axis.bin_width_ns > 0) instrument.axis = inputs.recording.axis;
    if (inputs.recording.period_ns || inputs.request.data.period_ns) instrument.period_ns = inputs.recording.period_ns;
  }
  if (!inputs.decay.empty()) check_live_bins(inputs, log);

  const Model* trained = has_irf_of(model, inputs.calibration, inputs.request) ? model : nullptr;
  const std::optional<double> given_ns = inputs.request.instrument.shift_ns;
  if (!instrument.irf) {
    if (model != nullptr && given_ns.value_or(0) != 0)
      bad_call("--shift does not go with {}, a tail model, which has no IRF", model->name);
    if (!inputs.decay.empty()) check_pulse_of_tail_fit(instrument, inputs.decay, log);
  } else if (given_ns) {
    require_shift_within(given_ns, instrument.axis);
    instrument.shift_ns = *given_ns + (trained != nullptr ? trained->instrument.shift_ns : 0);
    instrument.shift_sigma_ns = 0;
  } else if (!inputs.calibration.is_shift_given) {
    RangeSettings ranges = inputs.request.ranges;
    if (model != nullptr) ranges.given[Quantity::kScatter] = model->ranges.scatter;
    instrument = with_drift(instrument, inputs.decay, trained, ranges, log);
  }
  return instrument;
}

}  // namespace annflim
