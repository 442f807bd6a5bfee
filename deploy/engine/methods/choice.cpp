#include "deploy/engine/methods/choice.h"

#include <cmath>

#include "deploy/core/json.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// The nearest power of `step`.
double in_steps(double value, double step) { return std::pow(step, std::round(std::log(value) / std::log(step))); }

std::string why_other_instrument(const Model& model, const Instrument& today) {
  const Instrument& trained = model.instrument;
  if (gates_json(today.axis.gates) != gates_json(trained.axis.gates)) return "it was trained for other gates";
  if (today.window != trained.window || today.irf.has_value() != trained.irf.has_value())
    return "it was trained for another window";
  if (today.period_ns && !trained.period_ns &&
      *today.period_ns < threshold::kLifetimesInPeriod * model.ranges.of(Quantity::kTauMean).high)
    return "it ignores earlier pulses";
  if (today.irf != trained.irf)
    return model.network.input.transform == InputTransform::kProjection ? "" : "it cannot follow another IRF";
  const double drift_ns = today.shift_ns - trained.shift_ns;
  const bool is_far = std::abs(drift_ns) - 3 * today.shift_sigma_ns > threshold::kDriftBins * today.axis.bin_width_ns;
  return is_far ? fmt::format("the pulse has moved by {:.2g} ns since its training", drift_ns) : "";
}

}  // namespace

const Method& best_method(const Request& request, const Instrument& instrument, const SupportedFit& pooled,
                          const PixelBrightness& brightness) {
  // Their users read a phase and a modulation, and those two are all that such data hold.
  if (instrument.axis.has_phases() && !request.ranges.fixes_components()) return phasor_method();
  const double summed = std::pow(2 * request.pixels.bin_radius + 1, 2);
  const bool is_one_decay = request.pixels.pool || brightness.pixels == 1;
  // A fit has these in its model, where a network would only be corrected for them.
  const bool has_extras = request.method.blank || !instrument.excluded.empty();
  const bool gives_ranges = pooled.fit.succeeded() && pooled.fit.photons() >= threshold::kPhotonsForRanges;
  const bool is_bright = brightness.dim.value_or(0) * summed >= threshold::kPhotonsForLikelihood;
  const bool suits_network =
      !is_one_decay && !has_extras && gives_ranges && !is_bright && pooled.fit.bounds.components < 3;
  return suits_network ? solved_network_method() : find_method("mle");
}

double photons_needed(const Method& method, const Ranges& bounds) {
  const auto is_free = [](Interval range) { return !range.fixed(); };
  const bool fits_several = method.fits_components() && method.needs != Method::Needs::kAllPixels &&
                            bounds.components > 1 &&
                            std::any_of(bounds.tau_ns.begin(), bounds.tau_ns.begin() + bounds.components, is_free);
  return !fits_several                                        ? threshold::kPhotonsForOneLifetime
         : method.network == Method::Network::kGivesEstimates ? threshold::kPhotonsForNetwork
                                                              : threshold::kPhotonsForFit;
}

double bright_photons_of(const Model& network) {
  return network.is_solved ? threshold::kPhotonsForLikelihood : network.photons.high;
}

std::string why_beyond(const Model& model, const Instrument& today, const SupportedFit& pooled,
                       const PixelBrightness& brightness) {
  if (std::string reason = why_other_instrument(model, today); !reason.empty() || !pooled.fit.succeeded())
    return reason;
  const DecayParameters& decay = pooled.fit.decay;
  const Ranges& ranges = model.ranges;
  const auto beyond = [&](Quantity quantity, double value, double room) {
    const Interval range = ranges.of(quantity);
    return std::abs(value - range.clamp(value)) > room
               ? fmt::format("the pooled {} of {:.3g} is outside its range of {}", name_of(quantity), value,
                             to_string(range))
               : "";
  };
  const auto beyond_lifetime = [&](Quantity range_of, Quantity fitted) {
    const double tau_ns = decay.value(fitted);
    return beyond(range_of, tau_ns, 3 * pooled.fit.sigma(fitted) + threshold::kBeyondLifetimeRange * tau_ns);
  };
  std::vector<std::string> reasons{beyond_lifetime(Quantity::kTauMean, Quantity::kTauMean)};
  for (int k = 0; k < decay.components && decay.components == ranges.components; ++k) {
    if (decay.fraction[k] * decay.tau_ns[k] >= threshold::kPhotonsOfComponent * decay.tau_mean_ns())
      reasons.push_back(beyond_lifetime(kLifetimes[k], kLifetimes[k]));
  }
  const double background = brightness.typical > 0
                                ? std::min(brightness.background / brightness.typical.value_or(1), decay.background)
                                : decay.background;
  reasons.push_back(beyond(Quantity::kBackground, background,
                           3 * pooled.fit.sigma(Quantity::kBackground) + threshold::kBeyondBackgroundRange));
  if (decay.scatter > ranges.scatter.high + threshold::kScatterFraction)
    reasons.emplace_back("it ignores scattered light");
  const auto reason = std::ranges::find_if_not(reasons, &std::string::empty);
  return reason != reasons.end() ? *reason : "";
}

NetworkPrior prior_for(const RangeSettings& given, const Instrument& instrument, const PooledFit& pooled,
                       const PixelBrightness& brightness) {
  constexpr double kMostBackground = 0.8;
  DecayParameters typical = without_spurious(pooled.decay);
  for (int k = 0; k < typical.components; ++k) typical.tau_ns[k] = in_steps(typical.tau_ns[k], 1.1);
  double rest = 1;
  for (int k = 0; k < typical.components; ++k) {
    typical.fraction[k] = k + 1 < typical.components ? std::min(std::round(typical.fraction[k] * 8) / 8, rest) : rest;
    rest -= typical.fraction[k];
  }
  const double of_dim =
      brightness.background / std::max(brightness.dim.value_or(INFINITY), brightness.background + 1e-9);
  Ranges ranges = ranges_around(std::array{typical});
  // To tell amplitudes without bias where the IRF hides them would take far more noise than it is worth.
  const double shortest_ns = std::min(in_steps(scatter_lifetime_ns(instrument), 1.1), typical.tau_ns[0] / 1.4);
  if (ranges.components > 1) ranges.tau_ns[0].low = std::max(ranges.tau_ns[0].low, shortest_ns);
  ranges.background = {0, std::min(in_steps(0.06 + 2 * std::max(of_dim, typical.background), 1.4), kMostBackground)};
  if (pooled.bounds.background.fixed()) ranges.background = pooled.bounds.background;
  typical.background = in_steps(typical.background + 0.005, 2) - 0.005;
  const double scatter = std::round(200 * typical.scatter) / 200;
  ranges.scatter = {scatter, scatter};

  bool is_any_given = false;
  for (const Quantity quantity : ranges.parameters()) {
    if (!given.given[quantity]) continue;
    const Interval range = ranges.parameter(quantity) = given.given[quantity].value_or(Interval());
    is_any_given |= quantity < Quantity::kBackground && !range.fixed();
  }
  // The others make room for a range that was given.
  for (int k = 0; k + 1 < ranges.components; ++k) {
    Interval& shorter = ranges.tau_ns[k];
    Interval& longer = ranges.tau_ns[k + 1];
    if (shorter.low < longer.high) continue;
    given.given[kLifetimes[k]] ? longer = {shorter.low, 3 * shorter.high} : shorter = {longer.low / 5, longer.high};
  }
  ranges.background.high = std::max(std::min(ranges.background.high, 0.9 - ranges.scatter.high), ranges.background.low);
  ranges.validate();
  for (int k = 0; k + 1 < ranges.components; ++k) {
    if (given.given[kFractions[k]]) is_any_given = true;
  }
  NetworkPrior prior{ranges};
  // Ranges that were given say where the decays are, better than their sum does.
  if (!is_any_given) prior.typical = typical;
  const auto is_given = [&](Quantity quantity) { return given.given[quantity].has_value(); };
  if (const Interval all = ranges.of(Quantity::kTauMean);
      std::ranges::none_of(kLifetimes, is_given) && std::ranges::none_of(kFractions, is_given))
    prior.outliers_ns = {std::clamp(shortest_ns, all.low / 1.6, all.low), all.high * 1.7};
  return prior;
}

}  // namespace annflim
