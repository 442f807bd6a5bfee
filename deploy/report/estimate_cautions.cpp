#include "deploy/report/estimate_cautions.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/tolerances.h"
#include "deploy/engine/pixel_flags.h"

namespace annflim {
namespace {

/// The end of its range that a value rests on. A share of 0 or 1 is physical, and no bound.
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
      log.warn("the pooled fit rests on {}, so that bound and not the data has set it",
               bound_in_words(quantity, *end, range));
  }
  if (fit.maps.pixels() == 1 || !plan.method->models_extras) return;
  const size_t step = (fit.maps.pixels() / 50'000) | 1U;
  for (const Quantity quantity : plan.bounds.parameters()) {
    const Interval range = plan.bounds.of(quantity);
    const std::span<const float> values = fit.maps.value(quantity);
    for (const double end : {range.low, range.high}) {
      Moments resting;
      for (size_t pixel = 0; pixel < values.size(); pixel += step) {
        if (std::isfinite(values[pixel])) resting.add(active_bound(quantity, values[pixel], range) == end ? 1 : 0);
      }
      if (!(resting.mean() > tolerance::kNamedError)) continue;
      const std::string text =
          fmt::format("{:.0f}% of the pixels rest on {}", 100 * resting.mean(), bound_in_words(quantity, end, range));
      // Noise takes some of the dim pixels to any bound.
      resting.mean() > 0.5 ? log.warn("{}", text) : log.note("{}", text);
    }
  }
}

void check_phasor(const Summary& summary, Log& log) {
  const Summary::Row* g = summary.find(Quantity::kG);
  const Summary::Row* s = summary.find(Quantity::kS);
  if (g == nullptr || s == nullptr) return;
  const auto pixels = static_cast<double>(std::min(summary.pooled_pixels, summary.pixels));
  const double sigma = std::hypot(g->median_sigma, s->median_sigma) / std::sqrt(pixels);
  // Near the top of the semicircle a lifetime changes by twice the distance.
  if (distance_outside_semicircle(g->mean, s->mean) > tolerance::kNamedError / 2 + tolerance::kSigmas * sigma ||
      static_cast<double>(summary.with_reason(reason::kOutsideSemicircle)) > tolerance::kShareOfPixels * pixels) {
    log.warn(
        "the phasor lies outside the semicircle, where no mixture of lifetimes can; check the IRF, its shift and "
        "--background");
  }
}

/// A network of one lifetime gives a mixture about its tau_intensity.
void check_one_lifetime(const Plan& plan, const Result& fit, Log& log) {
  if (plan.bounds.components > 1 || plan.instrument.window.size() < 6) return;
  const Instrument instrument = plan.instrument.summing(static_cast<double>(fit.pooled_pixels));
  const SupportedFit two = fit_supported(instrument, fit.decay, widest_bounds(instrument, 2));
  const double mean_ns = two.fit.value(Quantity::kTauMean);
  const Moments pixels = fit.totals().moments[Quantity::kTauMean];
  // Pixels that differ from each other make a pooled mixture too.
  const double spread = pixels.deviation() / pixels.mean();
  if (two.supported > 1 &&
      fit.pooled.value(Quantity::kTauMean) / mean_ns - 1 > tolerance::kSuspectedError + spread * spread) {
    log.warn(
        "the model has one lifetime, but the pooled decay has two, with a tau_mean of {:.3g} ns; train with "
        "--components 2",
        mean_ns);
  }
}

void check_ranges(const Model& model, const Result& fit, Log& log) {
  const DecayParameters& decay = fit.pooled.decay;
  if (decay.components < model.ranges.components) {
    const Interval range = model.ranges.of(Quantity::kTauMean);
    const double mean_ns = decay.tau_mean_ns();
    if (std::abs(mean_ns - range.clamp(mean_ns)) > tolerance::kBeyondLifetimeRange * mean_ns)
      log.warn("the pooled tau_mean is {:.3g}, outside the model's range of {}, so the maps are biased (--model)",
               mean_ns, to_string(range));
  }
  for (const Quantity quantity : model.ranges.parameters()) {
    const auto k = std::ranges::find(kLifetimes, quantity) - kLifetimes.begin();
    const bool is_lifetime = k < decay.components;
    if (is_lifetime && decay.components < model.ranges.components) continue;
    // The lifetime of a component with few photons means little.
    if (is_lifetime ? decay.fraction[k] * decay.tau_ns[k] < 0.1 * decay.tau_mean_ns()
                    : quantity != Quantity::kBackground)
      continue;
    const Interval range = model.ranges.of(quantity);
    const double value = decay.value(quantity);
    if (std::abs(value - range.clamp(value)) <
        3 * fit.pooled.sigma(quantity) +
            (is_lifetime ? tolerance::kBeyondLifetimeRange * value : tolerance::kBeyondBackgroundRange))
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
  if (std::abs(photons / amplitude - pooled_ns) >
      tolerance::kGrossError * pooled_ns + 3 * fit.pooled.sigma(Quantity::kTauMean)) {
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
  if (mean_ns < (1 - tolerance::kGrossError) * pooled.tau_mean_ns() ||
      (1 - tolerance::kGrossError) * mean_ns > pooled.tau_intensity_ns()) {
    log.warn(
        "the pixels' mean tau_mean is {:.3g} ns, but the pooled fit gives {:.3g} ns: they are too dim for this method, "
        "or differ with brightness (--bin, --min-photons)",
        mean_ns, pooled.tau_mean_ns());
  }
  const size_t failed = summary.flagged_as(status::kFailed);
  if (static_cast<double>(failed) > tolerance::kShareOfPixels * static_cast<double>(fit.pooled_pixels))
    log.warn("{} pixels have no solution, which biases the mean of the others; raise --bin, or fix --background",
             failed);
  const bool are_dropped = plan.pooled.rules.drops_unsupported && plan.method->drops != Method::Drops::kNothing;
  if (fit.supported_components < plan.bounds.components && !are_dropped) {
    log.warn("the pooled decay supports fewer than {} components, so {} (--components)", plan.bounds.components,
             plan.pooled.rules.drops_unsupported
                 ? "of the maps only tau_mean means anything"
                 : "the separate lifetimes mean nothing, and tau_mean can be far too short");
  }
  if (plan.donor && !Interval{0.05, 1.5}.contains(pooled.tau_mean_ns() / plan.donor->pooled_ns)) {
    log.warn("a donor of {:g} ns does not suit a sample of {:.3g} ns (--donor-tau)", plan.donor->pooled_ns,
             pooled.tau_mean_ns());
  }
}

}  // namespace

void caution_on_estimates(const Plan& plan, const Result& fit, const Summary& summary, Log& log) {
  if (!fit.pooled.succeeded()) return;
  check_bounds(plan, fit, log);
  check_pixels(plan, fit, summary, log);
  check_phasor(summary, log);
  if (plan.method->network == Method::Network::kNone) return;
  check_ranges(*plan.model, fit, log);
  check_one_lifetime(plan, fit, log);
  if (plan.method->network == Method::Network::kGivesEstimates) check_agreement(fit, log);
}

}  // namespace annflim
