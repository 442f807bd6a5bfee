#include "deploy/calibrate/cameras/gated_response.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/cameras/measure_camera.h"
#include "deploy/calibrate/cameras/pixel_delays.h"
#include "deploy/calibrate/decay_shape.h"
#include "deploy/calibrate/irf_source.h"
#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/decay/decay_model.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/optimisers.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/network/model_file.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

void set_widths(Instrument& instrument, double width_ns) {
  Gates gates = *instrument.axis.gates;
  for (Gate& gate : gates.all) gate.width_ns = width_ns;
  instrument.axis.gates = std::make_shared<Gates>(std::move(gates));
}

/// As if all gates were alike.
std::vector<double> levelled(const Gates& gates, std::span<const double> counts) {
  std::vector<double> rates(counts.size());
  std::ranges::transform(counts, gates.all, rates.begin(), [&](double count, const Gate& gate) {
    return count * gates.all[0].exposure / gate.exposure *
           (gate.width_ns > 0 ? gates.all[0].width_ns / gate.width_ns : 1);
  });
  return rates;
}

/// Whether some gates miss the pulse and later ones see it, and there are enough to place it beside the lifetimes.
bool places_pulse(const Instrument& instrument, std::span<const double> decay) {
  if (decay.empty() || instrument.axis.has_phases() || instrument.window.size() < threshold::kGatesForPulse)
    return false;
  const std::vector<double> all = levelled(*instrument.axis.gates, decay);
  const std::span<const double> rates = in_window(all, instrument);
  const auto [least, most] = std::ranges::minmax(rates);
  const auto lowest = std::ranges::min_element(rates);
  const double rise = std::max(*std::max_element(lowest, rates.end()) - least,
                               most - *std::min_element(rates.begin(), std::ranges::max_element(rates) + 1));
  return rise > (most - least) / 2 && std::reduce(rates.begin(), rates.end()) >= threshold::kPhotonsForShift;
}

/// From the gate after the last that is near the peak, down to the lowest.
IndexRange falling_gates(const Instrument& instrument, std::span<const double> decay) {
  const IndexRange window = instrument.window;
  const std::vector<double> rates = levelled(*instrument.axis.gates, decay);
  const std::span<const double> own = in_window(rates, instrument);
  auto first = std::ranges::max_element(own);
  const double peak = *first;
  // A gate that is brighter than the one before it may still hold the pulse, and wide ones hold it for long.
  const bool has_risen = first != own.begin() || (own.size() >= threshold::kGatesForPulse && own[3] > 0.97 * peak);
  while (has_risen && own.end() - first > 2 && *first > 0.9 * peak) ++first;
  const auto lowest = std::min_element(first, own.end());
  const auto end = *std::max_element(lowest, own.end()) > *lowest + (peak - *lowest) / 10 ? lowest + 1 : own.end();
  return {window.begin + static_cast<size_t>(first - own.begin()),
          window.begin + static_cast<size_t>(end - own.begin())};
}

/// The Gaussian pulse that suits the counts best, with the gates' one width if that is not known. `tau_ns` is that of
/// a reference, or next to 0 for scattered light.
void fit_pulse(Instrument& instrument, std::span<const double> decay, std::optional<double> tau_ns, bool knows_widths) {
  const std::span<const double> counts = in_window(decay, instrument);
  std::vector<double> variance(counts.begin(), counts.end());
  for (double& value : variance) value = std::max(value, 0.0) + 1;
  const double step_ns = instrument.axis.bin_width_ns;
  const Interval all_ns = instrument.window_ns();
  double width_ns = instrument.axis.gates->all[0].width_ns;
  if (!knows_widths) {
    const std::vector<double> rates = levelled(*instrument.axis.gates, decay);
    const auto [least, most] = std::ranges::minmax(rates);
    width_ns = step_ns * static_cast<double>(std::ranges::count_if(
                             rates, [&, half = (least + most) / 2](double rate) { return rate > half; }));
  }
  // A gate sees the pulse from when it closes after it until it opens after it.
  std::array<double, 3> best{all_ns.low, 0, std::log(std::min(step_ns, all_ns.span() / 50))};
  auto& [centre_ns, first_seen_ns, log_fwhm] = best;
  const auto chi_square = [&] {
    if (!knows_widths) set_widths(instrument, std::max(best[0] - best[1], step_ns / 10));
    instrument.irf = gaussian_irf(best[0], std::exp(best[2]));
    std::vector<double> lifetimes_ns;
    std::vector<double> shapes =
        tau_ns ? std::vector<double>()
               : spectrum_shapes(instrument, {std::max(std::exp(best[2]), step_ns / 2)}, lifetimes_ns);
    if (tau_ns) {
      const DecayModel model(instrument);
      shapes = model.shape(DecayParameters::single(*tau_ns));
      shapes.insert(shapes.end(), model.flat().begin(), model.flat().end());
    }
    return fit_shapes(instrument, shapes, counts, variance).chi_square;
  };
  const auto search = [&](const std::function<void(double)>& set, Interval range, int points) {
    set(minimise(
            [&](double value) {
              set(value);
              return chi_square();
            },
            range, points, range.span() / (50.0 * points))
            .at);
  };
  const auto move_both = [&](double time_ns) { std::tie(best[0], best[1]) = std::tuple(time_ns, time_ns - width_ns); };
  search(move_both, {all_ns.low, all_ns.low + instrument.period_ns.value_or(all_ns.span())}, 48);
  for (int round = 0; round < 3; ++round) {
    const double reach_ns = std::max(step_ns, round == 0 ? width_ns / 4 : 0);
    for (size_t k = knows_widths ? 2 : 0; k < 3; ++k) {
      search([&](double value) { best[k] = value; },
             k < 2 ? Interval{best[k] - reach_ns, best[k] + reach_ns}
                   : Interval{std::max(log_fwhm - 1, std::log(step_ns / 8)), log_fwhm + 1},
             5);
    }
    if (!knows_widths) width_ns = centre_ns - first_seen_ns;
    search(move_both, {centre_ns - reach_ns, centre_ns + reach_ns}, 5);
  }
  chi_square();
}

/// A recording of the IRF or of a reference, on its own gates.
struct GatedRecording {
  Instrument instrument;
  std::vector<double> counts;
};

GatedRecording read_gated(const CalibrationInputs& inputs, bool may_align, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  const Recording& data = inputs.recording;
  const std::string name = settings.irf.value_or("");
  DataSettings own{.bin_width_ns = settings.irf_bin_width_ns, .camera = inputs.request.data.camera};
  const std::shared_ptr<DataFile> file = open_irf_file(settings);
  Slice slice{choose_irf_channel(*file, name, settings, data, inputs.decay, log)};
  const CubeInfo info = file->channels()[slice.channel];
  slice.frames = {0, info.frames};
  const std::optional<double> width_ns = settings.irf_bin_width_ns ? settings.irf_bin_width_ns : info.bin_width_ns;
  if (info.gates || width_ns || info.bins != data.axis.bins) own.camera.gates.reset();
  // One decay has no pixels for a dark file to correct.
  if (info.pixels() == 1) own.camera = {.gates = own.camera.gates};
  Log repeated;
  const std::shared_ptr<const Camera> camera = measure_camera(*file, slice, own, name, repeated);
  const auto plain = camera ? std::make_shared<Camera>(camera->without_pedestal()) : nullptr;
  std::unique_ptr<Cube> cube = as_photons(file->open(slice, log), plain, info.frames);
  SharedGates gates = cube->info().gates;
  GatedRecording recording;
  if (!gates && !width_ns && info.bins != data.axis.bins)
    bad_data("{} has {} images and no timing, while the data have {}; give its --irf-bin-width", name, info.bins,
             data.axis.bins);
  if (!gates && !width_ns) gates = data.axis.gates;
  if (!gates) {
    const double step_ns = width_ns.value_or(data.axis.bin_width_ns);
    gates = std::make_shared<Gates>(Gates::at_even_steps(info.bins, info.start_ns, step_ns, 0));
  }
  recording.instrument = {.axis = TimeAxis::of(gates), .window = {0, info.bins}, .period_ns = data.period_ns};
  ThreadPool caller_only(1);
  recording.counts = pooled_decay(*cube, caller_only);
  if (!may_align || !settings.maps_shift || !gates->are_even()) return recording;
  cube->override_timing(gates->mean_step_ns(), data.period_ns, std::nullopt);
  recording.instrument.shift_map = measure_pixel_delays(*cube, recording.counts, DelaysOf::kGatedIrf);
  if (recording.instrument.shift_map && data.axis.is_even())
    recording.counts = pooled_decay(
        *aligned(std::move(cube), recording.instrument.shift_map, {0, info.bins}, gates->mean_step_ns()), caller_only);
  return recording;
}

/// A wide gate may be open across the end of the period, and for most of it.
Irf without_floor_of_gate(const GatedRecording& recording, std::optional<double> floor) {
  const TimeAxis& axis = recording.instrument.axis;
  Irf irf{axis.gates->all[0].start_ns, axis.bin_width_ns, recording.counts};
  const auto [least, most] = std::ranges::minmax(irf.counts);
  const double low = least + (most - least) / 20;
  const double period_bins = recording.instrument.period_ns.value_or(INFINITY) / irf.bin_width_ns;
  if (period_bins < static_cast<double>(irf.counts.size()) + 0.5) {
    irf.counts.resize(static_cast<size_t>(std::lround(period_bins)));
    // It then starts in the middle of the longest dark stretch.
    IndexRange dark;
    for (size_t bin = 0, begin = 0; bin < 2 * irf.counts.size(); ++bin) {
      if (irf.counts[bin % irf.counts.size()] > low) begin = bin + 1;
      if (bin + 1 - begin > dark.size()) dark = {begin, bin + 1};
    }
    const size_t first = (dark.begin + dark.size() / 2) % irf.counts.size();
    const bool is_whole =
        irf.counts[0] <= low && irf.counts.back() <= low && std::abs(period_bins - std::round(period_bins)) > 0.01;
    std::ranges::rotate(irf.counts, irf.counts.begin() + static_cast<ptrdiff_t>(is_whole ? 0 : first));
    irf.start_ns += static_cast<double>(is_whole ? 0 : first) * irf.bin_width_ns;
  }
  std::vector<double> dark;
  std::ranges::copy_if(irf.counts, std::back_inserter(dark), [&](double count) { return count <= low; });
  const double level = floor.value_or(quantile(dark, 0.5));
  const double noise = quantile(dark, 0.5) - quantile(dark, 0.16);
  return one_pulse(without_floor(irf, {level, noise}), std::nullopt);
}

/// An IRF that was recorded through the gate has that in it already, so each image is one step of it. Steps wider than
/// the gate's edge make that look softer than it is. The data tell how much narrower than a step an image is to be.
void take_steps_of_irf(Instrument& instrument, const Irf& irf, std::span<const double> decay) {
  const auto set_part = [&](double part) {
    set_widths(instrument, part * irf.bin_width_ns);
    instrument.irf.emplace(irf).start_ns -= (1 - part) * irf.bin_width_ns / 2;
  };
  set_part(1);
  if (!places_pulse(instrument, decay) || irf.edge_ns() > 4 * irf.bin_width_ns) return;
  const auto deviance = [&](double part) {
    set_part(part);
    return fit_spectrum(instrument, decay,
                        {fit_pooled(instrument, decay, widest_bounds(instrument, 1)).decay.tau_ns[0] / 4})
        .deviance;
  };
  const Minimum best = minimise(deviance, {0.1, 1}, 3, 0.1);
  set_part(best.value < deviance(1) - kCriticalValue ? best.at : 1);
}

void take_recorded_irf(const CalibrationInputs& inputs, bool knows_widths, Instrument& instrument, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  GatedRecording recording = read_gated(inputs, true, log);
  Instrument& own = recording.instrument;
  if (std::ranges::equal(recording.counts, inputs.decay))
    bad_call("the IRF in {} is the decay itself (--irf)", settings.irf.value_or(""));
  if (own.shift_map && !instrument.axis.is_even()) {
    const auto [earliest, latest] = std::ranges::minmax(own.shift_map->shift_ns);
    log.diagnose("delays_of_uneven_gates", latest - earliest);
  } else if (own.shift_map) {
    instrument.shift_map = own.shift_map;
    log.diagnose("pixel_delays", 1e3 * own.shift_map->rms_ns(), "the IRF's image");
  }
  if (settings.reference_tau_ns || !own.axis.gates->are_even() || own.axis.bins < threshold::kGatesForPulse) {
    const bool knows_own = own.axis.gates->all[0].width_ns > 0;
    if (!knows_own) set_widths(own, knows_widths ? instrument.axis.gates->all[0].width_ns : own.axis.bin_width_ns);
    const std::vector<double> rates = levelled(*own.axis.gates, recording.counts);
    if (own.axis.bins < 5 || rates[0] > 0.9 * std::ranges::max(rates))
      bad_data(
          "{} has too few gates around the pulse to place it; record it in fine steps, or give --irf "
          "gaussian:CENTRE:FWHM",
          settings.irf.value_or(""));
    fit_pulse(own, recording.counts, settings.reference_tau_ns.value_or(1e-4), knows_own || knows_widths);
    instrument.irf = own.irf;
    if (!knows_widths) set_widths(instrument, own.axis.gates->all[0].width_ns);
    return;
  }
  Irf irf = without_floor_of_gate(recording, settings.irf_floor);
  if (irf.counts.empty()) bad_data("{} shows no pulse above its floor", settings.irf.value_or(""));

  if (instrument.shift_map)
    irf = broadened(irf, (std::pow(instrument.axis.bin_width_ns, 2) - std::pow(irf.bin_width_ns, 2)) / 4);
  instrument.irf = irf;
  if (!knows_widths || irf.fwhm_ns() > instrument.axis.gates->all[0].width_ns / 2)
    take_steps_of_irf(instrument, irf, instrument.shift_map ? std::span<const double>() : inputs.decay);
  instrument.irf_noise = {std::ranges::max(recording.counts) > 100 ? 1.0 : 0.0};
}

bool names_recording(const InstrumentSettings& settings) {
  return settings.names_recording() && (settings.irf_array || !is_model(utf8_path(settings.irf.value_or(""))));
}

void add_gated_irf(const CalibrationInputs& inputs, bool knows_widths, Instrument& instrument, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  if (names_recording(settings)) {
    take_recorded_irf(inputs, knows_widths, instrument, log);
  } else if (!settings.estimates_irf()) {
    if (!knows_widths)
      bad_call("{} does not say how wide its gates are; list them with --gates", inputs.recording.name);
    instrument.irf = load_irf(settings, {inputs.recording, {}, instrument.window}, log).irf;
  } else {
    fit_pulse(instrument, inputs.decay, std::nullopt, knows_widths);
    instrument.irf_is_estimated = true;
    instrument.irf_shape_doubt = instrument.axis.is_even() ? 1 : 0;
    log.diagnose("estimated_irf");
    if (!knows_widths)
      log.note("the gates seem to be {:.3g} ns wide (--gates)", instrument.axis.gates->all[0].width_ns);
  }
  instrument.shift_ns = settings.shift_ns.value_or(0);
  if (!settings.shift_ns) fit_shift_of_gates(instrument, inputs.decay, spectrum_options(inputs.request.ranges), log);
}

}  // namespace

SharedGates gates_of_recording(const CalibrationInputs& inputs) {
  const Recording& data = inputs.recording;
  const InstrumentSettings& settings = inputs.request.instrument;
  if (data.axis.gates) return data.axis.gates;
  if (data.axis.bins > Gates::kMost || data.axis.bins < threshold::kGatesForPulse ||
      flatness_of_top(inputs.decay) < threshold::kFlatnessOfAny)
    return nullptr;
  Log repeated;
  const bool has_irf = names_recording(settings) && !settings.reference_tau_ns;
  if (has_irf ? flatness_of_top(read_gated(inputs, false, repeated).counts) < threshold::kFlatnessOfGate
              : (!settings.estimates_irf() && !settings.reference_tau_ns) ||
                    flatness_of_top(inputs.decay) < threshold::kFlatnessOfGatedDecay)
    return nullptr;
  return std::make_shared<Gates>(Gates::at_even_steps(data.axis.bins, data.start_ns, data.axis.bin_width_ns, 0));
}

void calibrate_gates(const CalibrationInputs& inputs, Calibration& calibration, Log& log) {
  const InstrumentSettings& settings = inputs.request.instrument;
  const Recording& data = inputs.recording;
  Instrument& instrument = calibration.instrument;
  instrument.window = {0, data.axis.bins};
  if (data.axis.has_phases()) {
    if (settings.window_ns || !settings.excluded_ns.empty() || settings.tail || inputs.is_tail_method ||
        (settings.irf && !settings.reference_tau_ns))
      bad_call("{} has {}, which are calibrated already and hold no times: there is no IRF, window or tail to fit",
               data.name, data.axis.gates->in_words());
    instrument.irf = gaussian_irf(0, data.axis.span_ns() / 2000);
    instrument.shift_ns = settings.shift_ns.value_or(0);
    return log.diagnose("apparent_lifetime");
  }
  if (settings.window_ns) instrument.window = given_window(*settings.window_ns, data);
  exclude_times(settings, data, instrument);
  const bool knows_widths = data.axis.gates->all[0].width_ns > 0;
  // Equal widths do not change a tail's lifetimes.
  if (!knows_widths) set_widths(instrument, data.axis.bin_width_ns);
  if (!inputs.decay.empty() && instrument.axis.is_even())
    require_more_than_flat(in_window(inputs.decay, instrument), data.name);
  const bool can_estimate = places_pulse(instrument, inputs.decay);
  if (settings.irf && settings.estimates_irf() && !can_estimate)
    bad_data("--irf auto needs at least {} gates, some of them before the pulse; give --irf FILE, or use --tail",
             threshold::kGatesForPulse);
  if (!settings.tail && (!settings.estimates_irf() || can_estimate)) {
    add_gated_irf(inputs, knows_widths, instrument, log);

    calibration.peak_bin = gates_after_pulse(instrument).begin;
    return;
  }
  if (!settings.window_ns && !inputs.decay.empty()) instrument.window = falling_gates(instrument, inputs.decay);
  if (instrument.window.size() < 2)
    bad_data("{} has no two gates after its brightest, and no IRF; give --irf", data.name);
  calibration.peak_bin = instrument.window.begin;
  if (!settings.tail && !inputs.is_tail_method) log.diagnose("tail_of_gates", instrument.window_ns().low);
}

void fit_shift_of_gates(Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options,
                        Log& log) {
  if (!places_pulse(instrument, decay))
    return log.note("too few gates see the pulse to fit its shift, which stays {:.4f} ns (--shift)",
                    instrument.shift_ns);
  const ShiftFit fit = fit_first_shift(instrument, decay, options);
  instrument.shift_sigma_ns = std::max(
      fit.sigma_ns, instrument.irf_is_estimated && !instrument.axis.is_even() ? instrument.pulse_width_ns() / 4 : 0);
  // A later pulse with a short lifetime can also stand in for a sharper edge, so the sample's own model must agree.
  const auto deviance = [&](double shift_ns) {
    Instrument fixed = instrument;
    std::tie(fixed.shift_ns, fixed.shift_sigma_ns) = std::tuple(shift_ns, 0);
    return fit_supported(fixed, decay, widest_bounds(fixed, 2)).fit.deviance;
  };
  if (!instrument.irf_is_estimated &&
      (std::abs(fit.shift_ns - instrument.shift_ns) < threshold::kSigmas * fit.sigma_ns ||
       deviance(fit.shift_ns) > deviance(instrument.shift_ns)))
    return;
  instrument.shift_ns = fit.shift_ns;
  log.note("IRF shift {:.4f} ns, fitted on the pooled decay (--shift)", fit.shift_ns);
}

IndexRange gates_after_pulse(const Instrument& instrument) {
  const DecayModel model(instrument);
  const std::span<const double> pulse = model.scatter();
  const auto is_lit = [&, least = std::ranges::max(pulse) / 50](double fraction) { return fraction > least; };
  const auto first = std::find_if_not(std::ranges::max_element(pulse), pulse.end(), is_lit);
  const size_t begin = instrument.window.begin + static_cast<size_t>(first - pulse.begin());
  return {std::min(begin, instrument.window.end - 1),
          begin + static_cast<size_t>(std::find_if(first, pulse.end(), is_lit) - first)};
}

}  // namespace annflim
