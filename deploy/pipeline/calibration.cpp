#include "deploy/pipeline/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/live_bins.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/fit/pooled_fit.h"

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

void check_shift(const InstrumentSettings& settings, TimeAxis axis) {
  const double shift_ns = settings.shift_ns.value_or(0);
  if (std::abs(shift_ns) > axis.span_ns()) bad_call("--shift {:g} is longer than the recording; it is in ns", shift_ns);
}

IndexRange choose_window(const Recording& data, std::span<const double> decay, const InstrumentSettings& settings,
                         Log& log) {
  if (settings.window_ns) {
    const IndexRange window = data.axis.bins_in(*settings.window_ns);
    if (window.size() < kFewestBins) {
      bad_call("--window {} holds {} bins of the {:g} ns that were recorded, but a fit needs {}",
               to_string(*settings.window_ns), window.size(), data.axis.span_ns(), kFewestBins);
    }
    return window;
  }
  if (decay.empty()) return {0, data.axis.bins};
  IndexRange window = find_live_bins(decay);
  if (settings.tail && window.size() > 0) window.begin += find_peak(decay.subspan(window.begin, window.size()));
  if (window.size() < kFewestBins)
    bad_data("{} has photons in {} usable bins, but a fit needs {}", data.name, window.size(), kFewestBins);
  const Interval window_ns = data.axis.time_ns(window);
  log.note("window {:.3f}:{:.3f} ns, bins {} to {}: the live bins{} (--window)", window_ns.low, window_ns.high,
           window.begin, window.end - 1,
           settings.tail ? " from the peak on, to which a tail fit's fractions refer" : "");
  return window;
}

Irf estimated_irf(const Instrument& instrument, std::span<const double> decay, const InstrumentSettings& settings,
                  Log& log) {
  if (decay.empty()) bad_call("--irf auto needs data to estimate it from: give --like DATA");
  if (!settings.estimated_irf && !shows_rise(instrument, decay))
    bad_data("--irf auto needs a rising edge with enough photons in the window; use --tail");
  Irf irf = settings.estimated_irf ? *settings.estimated_irf : estimate_irf(instrument, decay);
  log.note("IRF: peak at {:.3f} ns, {:.3f} ns wide, estimated from {} (--irf)", irf.peak_ns(), irf.fwhm_ns(),
           settings.estimated_irf ? "the first file" : "the pooled decay");
  return irf;
}

void warn_if_estimated(const Instrument& instrument, Log& log) {
  if (instrument.irf_is_estimated)
    log.warn(
        "the IRF is estimated, not measured: lifetimes can be 10% off even where the fit is good, so compare only "
        "within one estimate");
}

SpectrumOptions spectrum_options(const RangeSettings& ranges) {
  return {ranges.given[Quantity::kTau1].value_or(Interval{}).low,
          ranges.given[Quantity::kScatter].value_or(Interval{}).high > 0};
}

/// Echoes can come from the IRF's own sample and light path, and then the data lack them.
void drop_false_echoes(Instrument& instrument, const Irf& irf, std::span<const double> decay, const Settings& settings,
                       Log& log) {
  Instrument direct = instrument;
  const Irf& pulse = direct.irf.emplace(main_pulse(irf));
  const double share =
      1 - std::reduce(pulse.counts.begin(), pulse.counts.end()) / std::reduce(irf.counts.begin(), irf.counts.end());
  if (share < 1e-3) return;
  const SpectrumOptions options = spectrum_options(settings.ranges);
  if (!settings.instrument.shift_ns)
    direct.shift_ns = instrument.shift_ns = fit_shift(instrument, decay, options).shift_ns;
  constexpr double kClearGain = 10;
  if (fit_spectrum(direct, decay, options).deviance + kClearGain > fit_spectrum(instrument, decay, options).deviance)
    return;
  log.note("IRF: echoes with {:.2g}% of its light dropped, since the data fit better without them (--irf-window)",
           100 * share);
  instrument = direct;
}

double choose_shift_ns(const Instrument& instrument, std::span<const double> decay, const Settings& settings,
                       Log& log) {
  if (settings.instrument.shift_ns) return *settings.instrument.shift_ns;
  if (decay.empty()) return 0;
  if (!shows_rise(instrument, decay)) {
    log.warn(
        "the window shows no rising edge with enough photons, so the IRF's shift is taken as 0 (--shift, --window)");
    return 0;
  }
  const ShiftFit fit = fit_first_shift(instrument, decay, spectrum_options(settings.ranges));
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

}  // namespace

Recording recording_of(const DataSource& data) {
  const CubeInfo& info = data.info();
  if (!info.bin_width_ns) bad_call("{} does not say how wide its bins are; give --bin-width, in ns", data.name);
  const TimeAxis stored{data.file->channels()[data.channel].bins, *info.bin_width_ns / static_cast<double>(data.rebin)};
  return {data.name, {info.bins, *info.bin_width_ns}, info.period_ns, info.start_ns, data.channel, data.channels(),
          stored};
}

Instrument calibrate(const Recording& data, std::span<const double> decay, const Settings& settings, Log& log) {
  if (!settings.instrument.irf && !settings.instrument.tail)
    bad_call(
        "give the instrument's response with --irf FILE or --reference FILE, estimate it by --irf auto, or fit without "
        "one by --tail");
  Instrument instrument{.axis = data.axis, .period_ns = data.period_ns};
  if (data.channels > 1) instrument.channel = data.channel;
  check_period(data, settings.data, log);
  check_shift(settings.instrument, data.axis);
  instrument.irf_is_estimated = lowercase(settings.instrument.irf.value_or("")) == "auto";
  if (settings.instrument.irf && !instrument.irf_is_estimated)
    instrument.irf = load_irf(*settings.instrument.irf, settings.instrument, data, log);
  instrument.window = choose_window(data, decay, settings.instrument, log);
  if (instrument.irf_is_estimated) instrument.irf = estimated_irf(instrument, decay, settings.instrument, log);
  warn_if_estimated(instrument, log);
  if (instrument.irf && !decay.empty() && !settings.instrument.irf_window_ns && !settings.instrument.reference_tau_ns &&
      shows_rise(instrument, decay)) {
    instrument.shift_ns = settings.instrument.shift_ns.value_or(0);
    drop_false_echoes(instrument, *instrument.irf, decay, settings, log);
  }
  if (instrument.irf) instrument.shift_ns = choose_shift_ns(instrument, decay, settings, log);
  if (instrument.irf && !instrument.period_ns &&
      instrument.irf->peak_ns() + instrument.shift_ns > instrument.window_ns().high) {
    bad_data("the IRF peaks at {:.3g} ns, after the window's end at {:.3g} ns (--shift, --window)",
             instrument.irf->peak_ns() + instrument.shift_ns, instrument.window_ns().high);
  }
  return instrument;
}

void require_same_instrument(const DataSource& data, const Model& model, Log& log) {
  const CubeInfo& info = data.info();
  const Instrument& trained = model.instrument;
  const auto refuse = [&](const std::string& found, const std::string& wanted) {
    bad_data(
        "{} has {}, but {} was trained for {}; train one for this instrument: annflim train --like {} --irf IRF -o "
        "MODEL",
        data.name, found, model.name, wanted, data.name);
  };
  const auto differ = [](std::optional<double> a, std::optional<double> b) {
    return a && b && std::abs(*a / *b - 1) > 0.01;
  };
  if (info.bins != trained.axis.bins) refuse(fmt::format("{} bins", info.bins), std::to_string(trained.axis.bins));
  if (differ(info.bin_width_ns, trained.axis.bin_width_ns)) {
    refuse(fmt::format("bins of {:.4g} ns", info.bin_width_ns.value_or(0)),
           fmt::format("{:.4g} ns", trained.axis.bin_width_ns));
  }
  if (differ(info.period_ns, trained.period_ns)) {
    refuse(fmt::format("a period of {:.4g} ns", info.period_ns.value_or(0)),
           fmt::format("{:.4g} ns", trained.period_ns.value_or(0)));
  }
  warn_if_estimated(trained, log);
  if (!info.bin_width_ns)
    log.note("{} has no timing of its own, and takes the model's (--bin-width, --period)", data.name);
  if (info.period_ns && !trained.period_ns && *info.period_ns < 6 * model.ranges.of(Quantity::kTauMean).high) {
    log.warn("{} has a period of {:.4g} ns, but the model ignores earlier pulses; train it with --period", data.name,
             *info.period_ns);
  }
  if (data.channels() > 1 && trained.channel && *trained.channel != data.channel) {
    log.warn("this is channel {}, but the model was trained for channel {}, whose IRF may differ", data.channel,
             *trained.channel);
  }
}

double find_drift_ns(const Model& model, std::span<const double> decay, const InstrumentSettings& settings, Log& log) {
  const Instrument& instrument = model.instrument;
  if (!instrument.irf) {
    if (settings.shift_ns.value_or(0) != 0)
      bad_call("--shift does not go with {}, a tail model, which has no IRF", model.name);
    return 0;
  }
  check_shift(settings, instrument.axis);
  if (settings.shift_ns) return *settings.shift_ns;
  if (!shows_rise(instrument, decay)) {
    log.note("the data show no rising edge with enough photons, so drift is taken as 0 (--shift)");
    return 0;
  }
  const ShiftFit fit = fit_first_shift(instrument, decay, {.with_scatter = model.ranges.scatter.high > 0});
  const double drift_ns = fit.shift_ns - instrument.shift_ns;
  const double bins = drift_ns / instrument.axis.bin_width_ns;
  if (std::abs(drift_ns) < 2 * fit.sigma_ns) {
    log.note("no drift since training: {:.4f} +- {:.4f} ns (--shift)", drift_ns, fit.sigma_ns);
    return 0;
  }
  log.note("drift since training {:.4f} ns ({:.2f} bins), made up for (--shift)", drift_ns, bins);
  if (std::abs(bins) > 2 + 3 * fit.sigma_ns / instrument.axis.bin_width_ns) {
    log.warn(
        "a drift of {:.1f} bins is more than the 2 that can be made up for reliably; record a new IRF and train again",
        bins);
  }
  return drift_ns;
}

}  // namespace annflim
