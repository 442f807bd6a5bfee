#include "deploy/report/misfit.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/live_bins.h"
#include "deploy/core/statistics.h"
#include "deploy/core/status.h"

namespace annflim {
namespace {

/// The root of the excess deviance per photon, sqrt((D - M - 4 sqrt(2 M)) / N) for M bins and N photons. It is the RMS
/// relative residual beyond noise.
double rms_excess_residual(double deviance, size_t bins, double photons) {
  const auto expected = static_cast<double>(bins);
  return std::sqrt(std::max(deviance - expected - 4 * std::sqrt(2 * expected), 0.0) / photons);
}

void check_instrument(const Plan& plan, const Result& fit, Log& log) {
  constexpr double kLargeMisfit = 0.055;
  const Instrument& instrument = plan.instrument;
  const size_t bins = instrument.window.size();
  const LifetimeSpectrum spectrum = fit_spectrum(instrument, fit.decay, {.with_scatter = plan.bounds.scatter.high > 0});
  const double of_any = rms_excess_residual(spectrum.deviance, bins, fit.pooled.photons());
  const double deviance = poisson_deviance(in_window(fit.decay, instrument), fit.pooled.expected);
  const double of_fit = rms_excess_residual(deviance, bins, fit.pooled.photons());
  if (of_any > kLargeMisfit) {
    log.warn("no mixture of lifetimes comes within {:.0f}% of the pooled decay, so {} is probably wrong", 100 * of_any,
             instrument.irf ? "the IRF, its shift, the period or the window" : "the tail's window");
  } else if (of_fit > kLargeMisfit && of_fit > 1.5 * of_any) {
    log.warn(
        "the pooled fit misses the decay by {:.0f}%: the sample varies widely, or has more components or other values "
        "than were allowed",
        100 * of_fit);
  } else if (fit.pooled_pixels == 1 && plan.pooled_bounds.components > 1 && deviance > 1.1 * spectrum.deviance + 50) {
    // In an image this is the rule, since pixels differ. Of one decay, the separate lifetimes are what is reported.
    log.warn(
        "the decay has more than {} components, so its separate lifetimes change with the window and the method; "
        "tau_mean changes less (--components)",
        plan.pooled_bounds.components);
  }
}

/// An earlier IRF or a shorter tau1 can hide scattered light, so it is sought with the shift free.
void check_scatter(const Plan& plan, const Result& fit, Log& log) {
  if (!plan.instrument.irf || plan.bounds.scatter.high > 0 || !shows_rise(plan.instrument, fit.decay)) return;
  Instrument instrument = plan.instrument;
  SpectrumOptions options{.shortest_ns = std::max(fit.pooled.decay.tau_ns[0] / 2, plan.instrument.irf->fwhm_ns())};
  const auto best_spectrum = [&] {
    instrument.shift_ns = fit_shift(instrument, fit.decay, options).shift_ns;
    return fit_spectrum(instrument, fit.decay, options);
  };
  options.with_scatter = true;
  const LifetimeSpectrum with = best_spectrum();
  const double share = with.scattered_photons / fit.pooled.photons();
  // Only where it explains the misfit: a flaw in the IRF also passes for some.
  const bool explains =
      share > 0.015 && rms_excess_residual(with.deviance, instrument.window.size(), fit.pooled.photons()) < 0.02;
  options.with_scatter = false;
  if (explains && best_spectrum().deviance - with.deviance > 25) {
    log.warn(
        "about {:.0f}% of the photons have the IRF's shape, as scattered light has, and shorten the lifetimes; allow "
        "for it with --scatter 0:0.2",
        100 * share);
  }
}

void check_ranges(const Model& model, const Result& fit, Log& log) {
  const DecayParameters& decay = fit.pooled.decay;
  for (const Quantity quantity : model.ranges.parameters()) {
    const auto k = std::ranges::find(kLifetimes, quantity) - kLifetimes.begin();
    const bool is_lifetime = k < decay.components;
    // The lifetime of a component with few photons means little.
    if (is_lifetime ? decay.fraction[k] * decay.tau_ns[k] < 0.1 * decay.tau_mean_ns()
                    : quantity != Quantity::kBackground)
      continue;
    const Interval range = model.ranges.of(quantity);
    const double value = decay.value(quantity);
    if (std::abs(value - range.clamp(value)) < 3 * fit.pooled.sigma(quantity) + (is_lifetime ? 0.1 * value : 0.02))
      continue;
    log.warn(
        "the pooled {} is {:.3g}, outside the model's range of {}, so the maps are biased; train with this image among "
        "--like",
        name_of(quantity), value, to_string(range));
  }
}

/// Weighted by amplitude, the pixels' mean lifetimes average to the pooled decay's, however mixed the image is.
void check_agreement(const Result& fit, Log& log) {
  if (!fit.maps.has(Quantity::kTauMean) || !fit.maps.has(Quantity::kAmplitude)) return;
  double photons = 0;
  double amplitude = 0;
  for (size_t pixel = 0; pixel < fit.maps.pixels();
       pixel += (std::min(fit.pooled_pixels, fit.maps.pixels()) / 50'000) | 1U) {
    const double own = fit.maps.value(Quantity::kAmplitude)[pixel];
    if (!std::isfinite(own)) continue;
    amplitude += own;
    photons += own * fit.maps.value(Quantity::kTauMean)[pixel];
  }
  const double pooled_ns = fit.pooled.value(Quantity::kTauMean);
  if (std::abs(photons / amplitude - pooled_ns) > 0.15 * pooled_ns + 3 * fit.pooled.sigma(Quantity::kTauMean)) {
    log.warn(
        "the network's tau_mean averages {:.3g} ns by amplitude, but the pooled fit gives {:.3g} ns; check it with "
        "--refine",
        photons / amplitude, pooled_ns);
  }
}

/// However mixed an image is, its pixels' lifetimes lie between the pooled decay's two means.
void check_pixels(const Plan& plan, const Result& fit, const Summary& summary, Log& log) {
  if (!fit.maps.has(Quantity::kTauMean)) return;
  const DecayParameters& pooled = fit.pooled.decay;
  const double mean_ns = summary.find(Quantity::kTauMean)->mean;
  if (mean_ns < 0.85 * pooled.tau_mean_ns() || mean_ns > 1.2 * pooled.tau_intensity_ns()) {
    log.warn(
        "the pixels' mean tau_mean is {:.3g} ns, but the pooled fit gives {:.3g} ns: they are too dim for this method, "
        "or differ with brightness (--bin, --min-photons)",
        mean_ns, pooled.tau_mean_ns());
  }
  const size_t failed = summary.flagged_as(status::kFailed);
  if (10 * failed > fit.pooled_pixels)
    log.warn("{} pixels have no solution, which biases the mean of the others; raise --bin, or fix --background",
             failed);
  if (plan.bounds.components > 1 && (fit.pooled.maps.status()[0] & status::kUnresolved) != 0) {
    log.warn("the pooled decay has fewer than {} components, so only tau_mean means anything (--components)",
             plan.bounds.components);
  }
  if (plan.donor && !Interval{0.05, 1.5}.contains(pooled.tau_mean_ns() / plan.donor->pooled_ns)) {
    log.warn("a donor of {:g} ns does not suit a sample of {:.3g} ns", plan.donor->pooled_ns, pooled.tau_mean_ns());
  }
}

}  // namespace

void caution_on_misfit(const Plan& plan, const Result& fit, const Summary& summary, Log& log) {
  if (!fit.pooled.succeeded()) return;
  check_instrument(plan, fit, log);
  check_scatter(plan, fit, log);
  check_pixels(plan, fit, summary, log);
  if (plan.method->network != Method::Network::kNone) check_ranges(*plan.model, fit, log);
  if (plan.method->network == Method::Network::kGivesEstimates) check_agreement(fit, log);
}

}  // namespace annflim
