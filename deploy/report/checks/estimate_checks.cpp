#include "deploy/report/checks/checks.h"

#include <algorithm>
#include <cmath>

#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/pixels/pixel_flags.h"

namespace annflim {
namespace {

/// The end of its range that a value rests on. A fraction of 0 or 1 is physical, and no bound.
std::optional<double> active_bound(Quantity quantity, double value, Interval range) {
  if (range.fixed()) return std::nullopt;
  const bool is_lifetime = describe(quantity).units == "ns";
  for (const double end : {range.low, range.high}) {
    if ((is_lifetime || (end > 0 && end < 1)) && std::abs(value - end) <= 1e-4 * end) return end;
  }
  return std::nullopt;
}

std::string bound_in_words(Quantity quantity, double end, Interval range) {
  return fmt::format("the {} bound of --{}, {:.4g}", end == range.low ? "lower" : "upper", name_of(quantity), end);
}

void check_bounds(const Plan& plan, const Result& fit, Log& log) {
  const PooledFit& pooled = fit.pooled;
  for (const Quantity quantity : pooled.bounds.parameters()) {
    const Interval range = pooled.bounds.of(quantity);
    if (const auto end = active_bound(quantity, pooled.decay.value(quantity), range))
      log.diagnose("pooled_fit_at_bound", bound_in_words(quantity, *end, range));
  }
  if (fit.maps.pixels() == 1 || !plan.method->models_blank) return;
  const size_t step = (fit.maps.pixels() / 50'000) | 1U;
  for (const Quantity quantity : plan.bounds.parameters()) {
    const Interval range = plan.bounds.of(quantity);
    const std::span<const float> values = fit.maps.value(quantity);
    for (const double end : {range.low, range.high}) {
      Moments resting;
      for (size_t pixel = 0; pixel < values.size(); pixel += step) {
        if (std::isfinite(values[pixel])) resting.add(active_bound(quantity, values[pixel], range) == end ? 1 : 0);
      }
      if (resting.mean() > threshold::kNamedError)
        log.diagnose_if(resting.mean() > threshold::kPixelsAtBound, "pixels_at_bound", 100 * resting.mean(),
                        bound_in_words(quantity, end, range));
    }
  }
}

void check_phasor(const Summary& summary, Log& log) {
  const Summary::Row* g = summary.find(Quantity::kG);
  const Summary::Row* s = summary.find(Quantity::kS);
  if (g == nullptr || s == nullptr) return;
  const auto pixels = static_cast<double>(std::min(summary.pooled_pixels, summary.pixels));
  const double sigma = std::hypot(g->median_sigma, s->median_sigma) / std::sqrt(pixels);
  if (distance_outside_semicircle(g->mean, s->mean) > threshold::kOutsideSemicircle + threshold::kSigmas * sigma ||
      static_cast<double>(summary.flagged_as(status::kOutsideSemicircle)) > threshold::kFractionOfPixels * pixels) {
    log.diagnose("outside_semicircle");
  }
}

/// Weighted by amplitude, the pixels' mean lifetimes average to the pooled decay's, however mixed the image is.
void check_agreement(const Result& fit, Log& log) {
  if (!fit.maps.has(Quantity::kTauMean) || !fit.maps.has(Quantity::kAmplitude)) return;
  double photons = 0;
  double amplitude = 0;
  double photon_ns = 0;
  // One exponential that is fitted to a mixture follows its photons instead.
  const bool is_by_photons = fit.pooled.decay.components == 1;
  for (size_t pixel = 0; pixel < fit.maps.pixels();
       pixel += (std::min(fit.pooled_pixels, fit.maps.pixels()) / 50'000) | 1U) {
    const double own = fit.maps.value(Quantity::kAmplitude)[pixel];
    if (!std::isfinite(own)) continue;
    const double tau_ns = fit.maps.value(Quantity::kTauMean)[pixel];
    amplitude += own;
    photons += own * tau_ns;
    photon_ns += own * tau_ns * tau_ns;
  }
  const double pooled_ns = fit.pooled.value(Quantity::kTauMean);
  const Interval expected_ns{photons / amplitude,
                             std::max(is_by_photons ? photon_ns / photons : 0, photons / amplitude)};
  if (amplitude > 0 && std::abs(expected_ns.clamp(pooled_ns) - pooled_ns) >
                           threshold::kGrossError * pooled_ns + 3 * fit.pooled.sigma(Quantity::kTauMean)) {
    log.diagnose("network_disagrees", photons / amplitude, pooled_ns);
  }
}

/// However mixed an image is, its pixels' lifetimes lie between the pooled decay's two means.
void check_pixels(const Plan& plan, const Result& fit, const Summary& summary, Log& log) {
  if (!fit.maps.has(Quantity::kTauMean)) return;
  const DecayParameters& pooled = fit.pooled.decay;
  const double mean_ns = summary.find(Quantity::kTauMean)->mean;
  if (mean_ns < (1 - threshold::kGrossError) * pooled.tau_mean_ns() ||
      (1 - threshold::kGrossError) * mean_ns > pooled.tau_intensity_ns()) {
    log.diagnose("pixels_disagree", mean_ns, pooled.tau_mean_ns());
  }
  const size_t failed = summary.flagged_as(status::kFailed);
  if (static_cast<double>(failed) > threshold::kFractionOfPixels * static_cast<double>(fit.pooled_pixels))
    log.diagnose("failed_pixels", failed);
  const bool are_dropped = plan.pooled.rules.drops_unsupported && plan.method->drops != Method::Drops::kNothing;
  if (fit.supported_components < plan.bounds.components && !are_dropped)
    log.diagnose("fewer_components", plan.bounds.components,
                 plan.pooled.rules.drops_unsupported
                     ? "of the maps only tau_mean means anything"
                     : "the separate lifetimes mean nothing, and tau_mean can be far too short");
  if (plan.donor && !threshold::kLifetimeOverDonor.contains(pooled.tau_mean_ns() / plan.donor->pooled_ns)) {
    log.diagnose("unsuitable_donor", plan.donor->pooled_ns, pooled.tau_mean_ns());
  }
}

}  // namespace

void check_estimates(const Plan& plan, const Result& fit, const Summary& summary, Log& log) {
  if (!fit.pooled.succeeded()) return;
  check_bounds(plan, fit, log);
  check_pixels(plan, fit, summary, log);
  check_phasor(summary, log);

  if (plan.method->network == Method::Network::kGivesEstimates) check_agreement(fit, log);
}

}  // namespace annflim
