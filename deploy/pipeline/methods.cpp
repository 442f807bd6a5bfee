#include "deploy/pipeline/methods.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "deploy/calibrate/likely_ranges.h"
#include "deploy/core/error.h"
#include "deploy/fit/closed_form.h"
#include "deploy/fit/laguerre.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/fit/supported_components.h"

namespace annflim {
namespace {

std::unique_ptr<Estimator> make_fitter(const MethodInputs& inputs, Cost cost) {
  const MethodSettings& method = inputs.settings.method;
  const FitOptions options{.bounds = inputs.bounds, .cost = cost, .exact = inputs.settings.pixels.pool};
  if (inputs.bounds.components == 1 || (!method.donor && !method.donor_tau_ns))
    return std::make_unique<DecayFitter>(inputs.instrument, options);
  inputs.log.note("a pixel gets one lifetime unless its data support more, so that a pure donor shows no FRET");
  return std::make_unique<SupportedComponents>(inputs.instrument, options);
}

std::unique_ptr<Estimator> make_mle(const MethodInputs& inputs) { return make_fitter(inputs, Cost::kPoisson); }
std::unique_ptr<Estimator> make_squares(const MethodInputs& inputs) {
  return make_fitter(inputs, inputs.settings.method.squares);
}
std::unique_ptr<Estimator> make_global(const MethodInputs& inputs) {
  return std::make_unique<DecayFitter>(inputs.instrument, FitOptions{inputs.bounds});
}

/// With two components, whatever the method has.
PooledFit fit_sample(const MethodInputs& inputs, std::span<const double> decay) {
  Ranges bounds = widest_bounds(inputs.instrument, inputs.instrument.window.size() >= 6 ? 2 : 1);
  bounds.background = inputs.bounds.background;
  return fit_pooled(inputs.instrument, decay, bounds);
}

PooledFit describe_sample(const MethodInputs& inputs) {
  PooledFit fit = fit_sample(inputs, inputs.decay);
  if (!fit.succeeded()) bad_data("the window holds no decay to fit (--window, --channel)");
  return fit;
}

std::unique_ptr<Estimator> make_laguerre(const MethodInputs& inputs) {
  return std::make_unique<LaguerreFitter>(inputs.instrument, inputs.bounds, describe_sample(inputs).expected);
}

/// Measuring a background in each pixel costs precision, so it is done only where the image has one, and only from
/// bins before the pulse. Sums over the whole window take a flaw in the IRF for background, and need it asked for.
Interval background_for(ClosedFormKind kind, const MethodInputs& inputs, const PooledFit& sample) {
  if (inputs.bounds.background.fixed()) return inputs.bounds.background;
  double share = sample.decay.background;
  const bool is_whole = kind == ClosedFormKind::kPhasor || kind == ClosedFormKind::kBcmm;
  const bool is_asked_for = inputs.settings.ranges.given[Quantity::kBackground].has_value();
  if (is_whole ? share > 0.05 && is_asked_for : share > 0.002 && bins_before_pulse(inputs.instrument).size() > 0) {
    inputs.log.note(
        "the background, {:.2g}% of all photons, is cancelled in each pixel; fixing it lessens the noise "
        "(--background)",
        100 * share);
    return {0, 1};
  }
  // Most of a large background may lie in dark pixels that are not fitted.
  if (share > 0.05 && inputs.kept_decay) {
    const PooledFit kept = fit_sample(inputs, inputs.kept_decay(inputs.instrument.window));
    if (kept.succeeded()) share = kept.decay.background;
  }
  inputs.log.note("the background is taken as {:.2g}% of each pixel's photons, as in the pooled decay (--background)",
                  100 * share);
  return {share, share};
}

template <ClosedFormKind Kind>
std::unique_ptr<Estimator> make_closed_form(const MethodInputs& inputs) {
  if (Kind == ClosedFormKind::kBcmm && inputs.bounds.components != 2)
    bad_call("bcmm has two components; leave out --components");
  const PooledFit sample = describe_sample(inputs);
  ClosedFormOptions options{Kind, inputs.bounds, {}, inputs.settings.method.harmonic};
  options.bounds.background = background_for(Kind, inputs, sample);
  if (Kind == ClosedFormKind::kPhasor || Kind == ClosedFormKind::kBcmm) {
    const DecayParameters typical = without_spurious(sample.decay);
    for (int k = 0; k < std::min(inputs.bounds.components, 2); ++k) {
      // Two lifetimes from a few sums are noisy enough without making them exact far from the sample's.
      const double tau_ns = typical.tau_ns[std::min(k, typical.components - 1)];
      const Interval around = inputs.bounds.components > 1 ? Interval{tau_ns / 1.4, tau_ns * 1.4}
                                                           : ranges_around(std::array{typical}).of(Quantity::kTauMean);
      options.exact_for_ns.push_back(inputs.settings.ranges.given[kLifetimes[k]].value_or(around));
      inputs.log.note("corrected for the IRF, window and bins for lifetimes of {:.3g}:{:.3g} ns (--tau{})",
                      options.exact_for_ns[k].low, options.exact_for_ns[k].high, k + 1);
    }
  }
  // A tau1 that noise has thrown far down would take the whole amplitude with it.
  if (options.exact_for_ns.size() == 2)
    options.bounds.tau_ns[0].low = options.bounds.tau_ns[0].clamp(options.exact_for_ns[0].low / 2);
  if (Kind == ClosedFormKind::kPhasor) {
    inputs.log.note("phasor at {:.4g} MHz, harmonic {} of {} (--harmonic)",
                    phasor_omega_per_ns(inputs.instrument, options.harmonic) * 500 / std::numbers::pi, options.harmonic,
                    inputs.instrument.period_ns ? "the laser" : "the window, for want of a period");
  }
  return std::make_unique<ClosedForm>(inputs.instrument, options);
}

using enum Method::Irf;

constexpr std::array kMethods{
    Method{"mle", "maximum likelihood", make_mle},
    Method{"lsm", "least squares on the tail", make_squares, kUnused},
    Method{"lsir", "least squares with reconvolution", make_squares, kNeeded},
    Method{"global", "global maximum likelihood", make_global},
    Method{"laguerre", "Laguerre deconvolution", make_laguerre, kNeeded},
    Method{"iem", "integral extraction", make_closed_form<ClosedFormKind::kIem>, kOptional, 1},
    Method{"cmm", "centre of mass", make_closed_form<ClosedFormKind::kCmm>, kOptional, 1},
    Method{"phasor", "phasor", make_closed_form<ClosedFormKind::kPhasor>, kOptional, 1},
    Method{"bcmm", "bi-exponential moments", make_closed_form<ClosedFormKind::kBcmm>},
};

}  // namespace

std::vector<std::string_view> method_names() {
  std::vector<std::string_view> names(kMethods.size());
  std::ranges::transform(kMethods, names.begin(), &Method::name);
  return names;
}

const Method& find_method(std::string_view name) {
  const auto* method = std::ranges::find(kMethods, name, &Method::name);
  if (method == kMethods.end()) bad_call("choose a network with --model MODEL, or an estimator such as --method mle");
  return *method;
}

}  // namespace annflim
