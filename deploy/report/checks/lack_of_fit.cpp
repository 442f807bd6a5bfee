#include "deploy/report/checks/checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// Whether a component that was dropped as background is all of the lack of fit, and has left the other lifetimes
/// alone.
bool has_harmless_slope(const Plan& plan, const Result& fit) {
  if (fit.evidence.empty() || fit.evidence.back().support != LrtOutcome::kBackground ||
      !plan.pooled.rules.drops_unsupported)
    return false;
  const Instrument& instrument = plan.instrument;
  const int kept = fit.pooled.decay.components;
  const PooledFit more =
      fit_pooled(instrument, fit.decay, with_components(fit.pooled.bounds, kept + 1), fit.pooled.blank);
  if (!more.succeeded()) return false;
  const DecayParameters& decay = more.decay;
  const double of_others_ns =
      (decay.tau_mean_ns() - decay.fraction[kept] * decay.tau_ns[kept]) / (1 - decay.fraction[kept]);
  return std::abs(of_others_ns / fit.pooled.decay.tau_mean_ns() - 1) < threshold::kNamedError &&
         rms_excess_residual(more.deviance, instrument.window.size(), more.photons()) < threshold::kLackOfFit;
}

void check_instrument(const Plan& plan, const Result& fit, Log& log) {
  const Instrument& instrument = plan.instrument;
  const size_t bins = instrument.window.size();
  LifetimeSpectrum spectrum = fit_spectrum(instrument, fit.decay, {.with_scatter = fit.pooled.bounds.scatter.high > 0});
  const double deviance = fit.pooled.deviance;
  // The fit is a mixture too, and may have shorter lifetimes than the spectrum.
  spectrum.deviance = std::min(spectrum.deviance, deviance);
  const double of_any = rms_excess_residual(spectrum.deviance, bins, fit.pooled.photons());
  const double of_fit = rms_excess_residual(deviance, bins, fit.pooled.photons());
  if (instrument.irf_is_estimated && of_any > threshold::kLackOfFitWithEstimatedIrf) {
    log.diagnose("estimated_irf_lack_of_fit", 100 * of_any);
  } else if (of_any > threshold::kLackOfFit) {
    log.diagnose("instrument_lack_of_fit", 100 * of_any,
                 instrument.irf ? "the IRF, its shift, the period or the window" : "the tail's window",
                 instrument.irf ? "--irf, --shift, --period, --window" : "--window");
  } else if (of_fit > threshold::kLackOfFit && of_fit > threshold::kLackOfFitOverMixture * of_any) {
    if (has_harmless_slope(plan, fit))
      return log.note("the background is not quite flat, which hardly moves the lifetimes");
    log.diagnose("lack_of_fit", 100 * of_fit);
  } else if (fit.pooled_pixels == 1 && fit.supported_components == plan.pooled.bounds.components &&
             fit.supported_components > 1 &&
             deviance > threshold::kDevianceOverMixture * spectrum.deviance + threshold::kDevianceBeyondMixture) {
    // In an image this is the rule, since pixels differ. Of one decay, the separate lifetimes are what is reported.
    log.diagnose("more_components", fit.supported_components);
  }
}

}  // namespace

void check_lack_of_fit(const Plan& plan, const Result& fit, Log& log) {
  if (!fit.pooled.succeeded()) return;
  check_instrument(plan, fit, log);

  // Where the drift is fitted, this was done with it.
  if (const Instrument& instrument = plan.instrument; plan.model && !instrument.axis.gates && instrument.irf &&
                                                      instrument.shift_sigma_ns == 0 &&
                                                      shows_rise(instrument, fit.decay)) {
    const SpectrumOptions options{fit.pooled.decay.tau_ns[0] / 2, fit.pooled.bounds.scatter.high > 0};
    check_pulse_width(instrument, fit_broadening(instrument, fit.decay, options), threshold::kNamedError, log);
  }
}

void check_patterns(const Plan& plan, const Result& fit, Log& log) {
  if (!fit.pooled.succeeded() || !plan.pooled.patterns) return;
  const Instrument& instrument = plan.instrument;
  const double photons = fit.pooled.photons();
  double dimmest = INFINITY;
  for (const std::vector<double>& decay : plan.pooled.patterns->decays)
    dimmest = std::min(dimmest, std::reduce(decay.begin(), decay.end()));
  // The patterns' own noise is part of the residuals.
  const double deviance =
      poisson_deviance(instrument.response(), in_window(fit.decay, instrument), fit.pooled.expected) /
      (1 + photons / dimmest);
  const double lack_of_fit = rms_excess_residual(deviance, instrument.window.size(), photons / (1 + photons / dimmest));
  if (lack_of_fit > threshold::kLackOfFit) log.diagnose("patterns_lack_of_fit", 100 * lack_of_fit);
  if (dimmest < photons)
    log.note("the dimmest pattern has fewer photons than the image, and its noise is not in the pooled sigmas");
}

void check_period(const Plan& plan, const Request& request, const Result& fit, Log& log) {
  Instrument instrument = plan.instrument;
  if (instrument.period_ns || request.data.period_ns || !instrument.irf || !fit.pooled.succeeded()) return;
  // A recording is seldom much shorter than the period.
  for (const double spans : {1.0, 1.25, 1.6}) {
    instrument.period_ns = spans * (instrument.axis.gates ? instrument.axis.place_ns(instrument.window.end - 1) +
                                                                instrument.axis.bin_width_ns
                                                          : instrument.window_ns().high);
    const PooledFit wrapped =
        fit_supported(instrument, fit.decay, plan.pooled.bounds, plan.pooled.rules, fit.pooled.blank).fit;
    if (!wrapped.succeeded() || fit.pooled.deviance - wrapped.deviance < kCriticalValue) continue;
    const auto error_in = [&](Quantity quantity) {
      return std::abs(fit.pooled.decay.value(quantity) / wrapped.decay.value(quantity) - 1);
    };
    const double error = std::max(error_in(Quantity::kTauMean), error_in(Quantity::kTauIntensity));
    if (error < threshold::kNamedError) continue;
    log.diagnose("period_needed", 100 * error);
    return;
  }
}

}  // namespace annflim
