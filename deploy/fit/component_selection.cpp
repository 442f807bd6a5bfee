#include "deploy/fit/component_selection.h"

#include <optional>
#include <utility>

#include "deploy/core/status.h"
#include "deploy/fit/linearised_fit.h"
#include "deploy/fit/supported_components.h"

namespace annflim {
namespace {

/// A component with this fraction of the photons is no flaw of the instrument, however little it gains.
constexpr double kSubstantialFraction = 0.1;
/// A component that moves neither mean lifetime by this much is not worth its noise.
constexpr double kLeastChange = 0.01;

/// A photomultiplier's afterpulses spread over longer than this, and no common fluorophore does.
constexpr double kAfterpulsesNs = 15;

struct Trial {
  PooledFit fit;          ///< At the instrument's shift.
  DecayParameters decay;  ///< These are at its own.
  double deviance, reduced_deviance, shift_ns;
  double dispersion = 1;  ///< Of a ripple in the residuals, which a further component could follow in part.
};

/// The shift takes Gauss-Newton steps, until one promises less than the noise.
Trial try_bounds(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds, const Blank& blank,
                 SharedStarts* starts) {
  constexpr int kMostSteps = 4;
  const std::span<const double> window = in_window(counts, instrument);
  PooledFit first = fit_pooled(instrument, counts, bounds, blank, {.starts = starts});
  if (!first.succeeded()) return {std::move(first)};
  const double deviance = first.deviance;
  const double per_deviance = reduced_deviance(instrument.response(), window, first.expected, free_parameters(bounds)) /
                              std::max(deviance, 1e-30);
  const DecayParameters decay = first.decay;
  Trial trial{std::move(first), decay, deviance, 0, instrument.shift_ns};

  trial.dispersion = dispersion_at_any_scale(instrument.response(), window, trial.fit.expected);

  Instrument own = instrument;
  std::optional<PooledFit> refitted;
  for (int step = 0; instrument.irf && instrument.shift_sigma_ns > 0 && step < kMostSteps; ++step) {
    const PooledFit& fit = refitted ? *refitted : trial.fit;
    const LinearisedFit::Shift shift = LinearisedFit(own, fit).shift();
    const double reach_ns = instrument.pulse_width_ns() / 2;
    const double step_ns =
        std::clamp(dot(shift.influence, window) - dot(shift.influence, fit.expected), -reach_ns, reach_ns);
    if (step_ns * step_ns * shift.information < trial.deviance * std::min(per_deviance, 0.02)) break;
    own.shift_ns += step_ns;
    refitted =
        fit_pooled(own, counts, bounds, blank, {starts != nullptr || bounds.components == 1 ? &fit : nullptr, starts});
    if (!refitted->succeeded() || refitted->deviance >= trial.deviance) break;
    trial.deviance = refitted->deviance;
    trial.decay = refitted->decay;
    trial.shift_ns = own.shift_ns;
    trial.dispersion = dispersion_at_any_scale(instrument.response(), window, refitted->expected);
  }
  trial.reduced_deviance = per_deviance * trial.deviance;
  return trial;
}

double photon_fraction(const DecayParameters& decay, int k) {
  return decay.fraction[k] * decay.tau_ns[k] / decay.tau_mean_ns();
}

/// The variance of the counts over Poisson's, as in an F test. Counts that were scaled can have less than that.
double dispersion(const Instrument& instrument, std::span<const double> window, const Trial& trial) {
  if (are_whole_numbers(window) || instrument.shift_map || instrument.axis.gates)
    return std::max(trial.reduced_deviance, 1.0);
  const auto bins_inside_irf = std::ranges::count_if(window, [](double count) { return count > 0; });
  return trial.deviance / static_cast<double>(std::max<ptrdiff_t>(bins_inside_irf, 1));
}

LrtOutcome judge(const Instrument& instrument, std::span<const double> counts, const Trial& fewer, const Trial& more,
                 double scatter_ns, double usual_lrt_per_photon) {
  if (!more.fit.succeeded()) return LrtOutcome::kWithinChance;
  const double lrt_statistic = fewer.deviance - more.deviance;
  const DecayParameters& decay = more.decay;
  const int last = decay.components - 1;
  const bool is_like_scatter = decay.tau_ns[0] < scatter_ns && photon_fraction(decay, 0) < kMostScatterFraction;
  if (lrt_statistic < kCriticalValue * dispersion(instrument, in_window(counts, instrument), more)) {
    // As for a pixel, less evidence will do where the whole image has shown the component.
    const bool is_usual = last == 1 && usual_lrt_per_photon > 0 && !is_like_scatter &&
                          std::max(lrt_statistic, 0.0) >=
                              std::min<double>(critical_value_of_part(usual_lrt_per_photon, more.fit.photons()),
                                               PixelLrt::kPixelCriticalValue);
    return is_usual ? LrtOutcome::kSupported : LrtOutcome::kWithinChance;
  }
  if (is_like_scatter) return LrtOutcome::kScatter;
  if (decay.tau_ns[last] > 0.9 * instrument.window_ns().span() && !more.fit.bounds.background.fixed())
    return LrtOutcome::kBackground;
  // A measured IRF holds the afterpulses.
  if (instrument.irf_is_estimated && decay.tau_ns[last] > std::max(kAfterpulsesNs, 5 * decay.tau_mean_ns()) &&
      photon_fraction(decay, last) < kSubstantialFraction)
    return LrtOutcome::kBackground;

  double least_fraction = 1;
  for (int k = 0; k <= last; ++k) least_fraction = std::min(least_fraction, photon_fraction(decay, k));
  const double change = std::max(std::abs(decay.tau_mean_ns() / fewer.decay.tau_mean_ns() - 1),
                                 std::abs(decay.tau_intensity_ns() / fewer.decay.tau_intensity_ns() - 1));
  const bool exceeds_flaws = lrt_statistic > kFlawResidual * kFlawResidual * more.fit.photons();
  const bool exceeds_ripple =
      more.dispersion == 1 || lrt_statistic > critical_value_with_misfit(kCriticalValue, more.dispersion);
  return change >= kLeastChange && ((exceeds_flaws && exceeds_ripple) || least_fraction >= kSubstantialFraction)
             ? LrtOutcome::kSupported
             : LrtOutcome::kTooWeak;
}

}  // namespace

std::string_view in_words(LrtOutcome support) {
  constexpr std::array<std::string_view, 5> kWords{
      "supported", "no better than chance", "too weak to tell from a flaw of the instrument",
      "too short and weak to tell from scattered light", "too long to tell from background"};
  return kWords.at(static_cast<size_t>(support));
}

double scatter_lifetime_ns(const Instrument& instrument) {
  return std::max(instrument.pulse_width_ns(), instrument.axis.finest_ns());
}

Ranges with_components(Ranges bounds, int components) {
  if (components == bounds.components) return bounds;
  Interval all = bounds.of(Quantity::kTauMean);
  // With room above a known donor, so that noise goes both ways.
  if (components == 1) all.high *= 2;
  bounds.components = components;
  bounds.tau_ns.fill(all);
  bounds.fraction.fill({0, 1});
  return bounds;
}

void take_fewer_components(const MapsView& fewer, int components, size_t pixel, const MapsView& maps) {
  const auto take = [&](Quantity target, Quantity source) {
    if (fewer.value[source] == nullptr) return;
    maps.set(target, pixel, fewer.value[source][pixel],
             fewer.sigma[source] != nullptr ? fewer.sigma[source][pixel] : kNoValue);
  };
  const auto is_mapped = [&](Quantity lifetime) { return maps.value[lifetime] != nullptr; };
  const auto mapped = static_cast<int>(std::ranges::count_if(kLifetimes, is_mapped));
  const int dropped = mapped - components;
  const bool has_estimate = (fewer.status[pixel] & status::kNoEstimate) == 0;
  for (int k = mapped - 1; k >= 0; --k) {
    take(lifetime_of(k), lifetime_of(std::max(k - dropped, 0)));
    if (k + 1 == mapped) continue;
    const float none = has_estimate ? 0 : kNoValue;
    k < dropped ? maps.set(fraction_of(k), pixel, none, none) : take(fraction_of(k), fraction_of(k - dropped));
  }
  take(Quantity::kTauIntensity, components == 1 ? Quantity::kTauMean : Quantity::kTauIntensity);
  for (const Quantity quantity : {Quantity::kTauMean, Quantity::kAmplitude, Quantity::kBackground, Quantity::kScatter})
    take(quantity, quantity);
  maps.status[pixel] = fewer.status[pixel] | (has_estimate && dropped > 0 ? status::kUnresolved : 0);
}

SupportedFit fit_supported(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                           const SelectionRules& rules, const Blank& blank) {
  const double scatter_ns = std::min(scatter_lifetime_ns(instrument),
                                     rules.shortest_real_ns > 0 ? rules.shortest_real_ns : instrument.axis.span_ns());
  std::vector<ComponentTrial> evidence;
  std::vector<Trial> trials;
  size_t supported = 0;
  const auto try_all = [&](const Ranges& allowed) {
    trials.clear();
    for (int components = 1; components <= allowed.components; ++components) {
      const Trial& trial = trials.emplace_back(
          try_bounds(instrument, counts, with_components(allowed, components), blank, rules.starts.get()));
      const Trial& fewer = trials[std::max(components - 2, 0)];
      const LrtOutcome support = components == 1
                                     ? LrtOutcome::kSupported
                                     : judge(instrument, counts, fewer, trial, scatter_ns, rules.usual_lrt_per_photon);
      evidence.push_back({components, allowed.scatter.high > 0, trial.shift_ns, trial.reduced_deviance,
                          std::max(fewer.deviance - trial.deviance, 0.0), trial.decay.tau_mean_ns(), support});
      if (support != LrtOutcome::kSupported) return support;
      supported = trials.size();
    }
    return LrtOutcome::kSupported;
  };
  if (try_all(bounds) == LrtOutcome::kScatter && rules.drops_unsupported && instrument.irf &&
      bounds.scatter.high == 0 && std::cmp_less(free_parameters(bounds), instrument.independent_values())) {
    Ranges with_scatter = bounds;
    with_scatter.scatter = {0, std::min(4 * kMostScatterFraction, (1 - bounds.background.low) / 2)};
    try_all(with_scatter);
  }

  const double lrt_statistic = std::max(trials.front().fit.deviance - trials.back().fit.deviance, 0.0);
  const double lrt_per_photon = lrt_statistic / std::max(trials.front().fit.photons(), 1e-30);
  const auto has_all = [&](const Trial& trial) { return trial.fit.bounds.components == bounds.components; };
  PooledFit fit = rules.drops_unsupported ? std::move(trials[supported - 1].fit)
                  : has_all(trials.back())
                      ? std::move(trials.back().fit)
                      : fit_pooled(instrument, counts, bounds, blank, {.starts = rules.starts.get()});
  std::vector<Output> outputs;
  for (const Quantity quantity : bounds.estimates()) outputs.push_back({quantity, true});
  Maps maps(outputs, 1, 1);
  maps.view().copy_pixel(fit.maps.view(), 0, 0);
  take_fewer_components(fit.maps.view(), fit.bounds.components, 0, maps.view());
  if (fit.succeeded() && std::cmp_less(supported, bounds.components)) maps.view().status[0] |= status::kUnresolved;
  fit.maps = std::move(maps);
  return {std::move(fit), static_cast<int>(supported), std::move(evidence), lrt_per_photon};
}

}  // namespace annflim
