#include "deploy/calibrate/drift.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/cameras/gated_response.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

void check_channel(const DriftInputs& inputs, Log& log) {
  const ChannelChoice& chosen = inputs.recording.channel;
  const Instrument& instrument = inputs.calibration.instrument;
  const bool by_detector = instrument.detector && chosen.among.are_numbered;
  const std::optional<size_t> wanted = by_detector              ? instrument.detector
                                       : chosen.among.count > 1 ? instrument.channel
                                                                : std::nullopt;
  const auto in_words = [&](size_t number) {
    return fmt::format("{} {}", by_detector ? "detector" : "channel", number);
  };
  if (const size_t found = by_detector ? chosen.detector : chosen.channel(); wanted.value_or(found) != found)
    log.diagnose("other_detector", in_words(found), inputs.calibration.made_from, in_words(wanted.value_or(0)));
}

/// Electronics with other limits record nothing at an end of the window, right beside a level far above zero.
void follow_tac_range(const DriftInputs& inputs, IndexRange& window, Log& log) {
  constexpr ptrdiff_t kLevelBins = 4;
  const std::span<const double> counts = in_window(inputs.decay, inputs.calibration.instrument);
  const double peak = std::ranges::max(counts);
  const auto is_cut_off = [&](const auto& edge, const auto& end) {
    const auto live = std::find_if(edge, end, [](double count) { return count > 0; });
    if (live - edge < 2 || end - live <= kLevelBins) return false;
    const auto [least, most] = std::minmax_element(live + 1, live + 1 + kLevelBins);
    return *least > threshold::kLevelBesideCutOff && *most < 2 * *least && *most < peak / 3;
  };
  if (is_cut_off(counts.begin(), counts.end()) || is_cut_off(counts.rbegin(), counts.rend())) {
    const IndexRange valid = find_tac_range(inputs.decay);
    const Interval valid_ns =
        Recording{.axis = inputs.calibration.instrument.axis, .start_ns = inputs.recording.start_ns}.file_ns(valid);
    const IndexRange both{std::max(valid.begin, window.begin), std::min(valid.end, window.end)};
    if (inputs.request.instrument.window_ns || both.end < both.begin + window.size() / 2)
      return log.diagnose("narrower_recording", inputs.recording.name, valid_ns.low, valid_ns.high);
    log.diagnose("window_narrowed", inputs.recording.name, valid_ns.low, valid_ns.high);
    window = both;
  }
}

/// Its fractions refer to the start of the window, and a pulse that reaches into that lengthens the lifetimes.
void follow_pulse_of_tail_fit(Instrument& instrument, std::span<const double> decay, Log& log) {
  const std::optional<double> rise_ns = find_rise_ns(instrument, decay);
  if (!rise_ns || !instrument.rise_ns) return;
  const double move_ns = *rise_ns - *instrument.rise_ns;
  if (std::abs(move_ns) <= std::max(threshold::kTailPulseMoveNs, instrument.axis.bin_width_ns)) return;
  size_t& start = instrument.tail_start_bin > 0 ? instrument.tail_start_bin : instrument.window.begin;
  const double begin = static_cast<double>(start) + std::round(move_ns / instrument.axis.bin_width_ns);
  const size_t before = instrument.tail_start_bin > 0 ? instrument.excluded[0].size() : 0;
  if (begin < static_cast<double>(before) || begin + (before > 0 ? 1 : 8) > static_cast<double>(instrument.window.end))
    return;
  start = static_cast<size_t>(begin);
  if (before > 0) instrument.excluded[0] = {start - before, start};
  log.diagnose("pulse_moved", std::abs(move_ns), move_ns > 0 ? "later" : "earlier");
}

}  // namespace

void require_same_timing(const Recording& data, const Calibration& calibration) {
  if (const auto difference =
          timing_difference(data, calibration.instrument.axis, calibration.instrument.sync_period_ns())) {
    bad_data(
        "{0} has {1}, but the calibration from {2} has {3}; give the same --rebin, calibrate it on its own, or train "
        "for it: annflim train --like {0} --irf IRF -o MODEL",
        data.name, difference->found, calibration.made_from, difference->wanted);
  }
}

void require_shift_within(std::optional<double> shift_ns, const TimeAxis& axis) {
  if (std::abs(shift_ns.value_or(0)) > axis.span_ns())
    bad_call("--shift {:g} is longer than the recording; it is in ns", shift_ns.value_or(0));
}

Instrument with_drift(Instrument instrument, std::span<const double> decay, const SpectrumOptions& options, Log& log) {
  if (!shows_rise(instrument, decay)) {
    log.note("the data show no rising edge with enough photons, so drift is taken as 0 (--shift)");
    return instrument;
  }
  const ShiftFit fit = fit_first_shift(instrument, decay, options);
  const double drift_ns = fit.shift_ns - instrument.shift_ns;
  const double width_ns = instrument.axis.bin_width_ns;
  instrument.shift_sigma_ns = fit.sigma_ns;
  Instrument moved = instrument.shifted_by(drift_ns);
  if (follow_slow_rise(moved, decay, fit.options, log) ||
      follow_pulse_width(moved, decay, fit_broadening(moved, decay, fit.options), IrfAge::kOfOtherData, fit.options,
                         log))
    return moved;
  instrument.irf_shape_doubt = moved.irf_shape_doubt = shape_doubt_of(moved, decay, fit.options);
  if (std::abs(drift_ns) < 2 * fit.sigma_ns) {
    log.note("no drift since the calibration: {:.4f} +- {:.4f} ns (--shift)", drift_ns, fit.sigma_ns);
    return instrument;
  }
  log.note("drift since the calibration {:.4f} ns ({:.2f} bins), made up for (--shift {:.4f})", drift_ns,
           drift_ns / width_ns, fit.shift_ns);
  const double clear_drift_ns = std::abs(drift_ns) - 3 * fit.sigma_ns;
  if (!instrument.irf_is_estimated &&
      clear_drift_ns > std::max(instrument.irf.value_or(Irf()).fwhm_ns(), threshold::kDriftBins * width_ns))
    log.diagnose("large_drift", drift_ns);
  return moved;
}

Instrument instrument_of_file(const DriftInputs& inputs, Log& log) {
  const auto& [calibration, data, decay, request] = inputs;
  require_same_timing(data, calibration);
  check_channel(inputs, log);
  Instrument instrument = calibration.instrument;
  if (instrument.axis.gates) {
    if (data.axis.has_phases()) instrument.axis = data.axis;
    if (const auto given_ns = request.instrument.shift_ns) {
      std::tie(instrument.shift_ns, instrument.shift_sigma_ns) = std::tuple(*given_ns, 0);
    } else if (instrument.irf && !calibration.is_shift_given && !instrument.axis.has_phases()) {
      fit_shift_of_gates(instrument, decay, spectrum_options(request.ranges), log);
    }
    return instrument;
  }
  // Within their tolerance, the file's own are the more exact.
  if (data.axis.bin_width_ns > 0) {
    instrument.axis.bin_width_ns = data.axis.bin_width_ns;
  } else {
    log.note("{} has no timing of its own, and takes that of {} (--bin-width, --period)", data.name,
             calibration.made_from);
  }
  if (data.period_ns || request.data.period_ns) instrument.period_ns = data.period_ns;
  if (data.period_ns) instrument.period_ns = *data.period_ns / instrument.pulses_per_sync;
  instrument.start_ns = data.start_ns;
  if (!decay.empty()) follow_tac_range(inputs, instrument.window, log);

  const std::optional<double> given_ns = request.instrument.shift_ns;
  if (!instrument.irf) {
    if (given_ns.value_or(0) != 0 && !request.instrument.irf)
      bad_call("--shift does not go with a tail fit, as that of {} is", calibration.made_from);
    if (!decay.empty()) follow_pulse_of_tail_fit(instrument, decay, log);
  } else if (given_ns) {
    require_shift_within(given_ns, instrument.axis);
    instrument.shift_ns = *given_ns;
    instrument.shift_sigma_ns = 0;
  } else if (!calibration.is_shift_given) {
    SpectrumOptions options = spectrum_options(request.ranges);
    options.with_scatter |= calibration.has_scatter;
    return with_drift(instrument, decay, options, log);
  }
  return instrument;
}

}  // namespace annflim
