// The estimators that need no iteration, tuned to an image's typical decay.
#include <algorithm>
#include <numbers>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/error.h"
#include "deploy/engine/methods/registry.h"
#include "deploy/fit/closed_form.h"

namespace annflim {
namespace {

/// Measuring a background in each pixel costs precision, so it is done only for a fraction above these.
constexpr double kLeastBackgroundBeforePulse = 0.002;
constexpr double kLeastBackgroundOfWholeWindow = 0.05;

bool measures_background_before_pulse(const MethodInputs& inputs) {
  return inputs.typical->dark_counts == 0 && inputs.typical->decay.background > kLeastBackgroundBeforePulse &&
         bins_before_pulse(inputs.instrument).size() > 0;
}

/// Sums over the whole window take a flaw in the IRF for background, so there it must be asked for.
bool measures_background_in_whole_window(const MethodInputs& inputs) {
  return inputs.typical->decay.background > kLeastBackgroundOfWholeWindow &&
         inputs.request.ranges.given[Quantity::kBackground].has_value();
}

Ranges bounds_with_background(const MethodInputs& inputs, bool is_measured) {
  Ranges bounds = inputs.bounds;
  if (bounds.background.fixed()) return bounds;
  const double fraction = inputs.typical->fitted_background;
  bounds.background = is_measured ? Interval{0, 1} : Interval{fraction, fraction};
  if (is_measured) {
    inputs.log.note(
        "the background, {:.2g}% of all photons, is cancelled in each pixel; fixing it lessens the noise "
        "(--background)",
        100 * inputs.typical->decay.background);
  } else if (inputs.typical->dark_counts > 0) {
    inputs.log.note(
        "the background is taken as {:.2g} dark counts in each pixel, and {:.2g}% of its other photons (--background)",
        inputs.typical->dark_counts, 100 * fraction);
  } else {
    inputs.log.note("the background is taken as {:.2g}% of each pixel's photons, as in the pooled decay (--background)",
                    100 * fraction);
  }
  return bounds;
}

std::unique_ptr<ImageEstimator> make_closed_form(const MethodInputs& inputs, const ClosedFormOptions& options) {
  auto form = std::make_unique<ClosedForm>(inputs.instrument, options);
  const GpuKernels kernels{{.window = inputs.instrument.window,
                            .closed_form = cuda::ClosedFormTask{form->kind(), form->tables(), form->weights()}}};
  return std::make_unique<ImageEstimator>(std::move(form), kernels);
}

/// For the two whose weights are made exact over some lifetimes.
ClosedFormOptions whole_window_options(ClosedFormKind kind, const MethodInputs& inputs) {
  ClosedFormOptions options{kind,
                            bounds_with_background(inputs, measures_background_in_whole_window(inputs)),
                            {},
                            inputs.request.method.harmonic,
                            inputs.request.method.reads_off_phasor()};
  const DecayParameters typical = without_spurious(inputs.typical->decay);
  for (int k = 0; k < std::min(inputs.bounds.components, 2); ++k) {
    // Two lifetimes from a few sums are noisy enough without making them exact far from the sample's.
    const double tau_ns = typical.tau_ns[std::min(k, typical.components - 1)];
    Interval around = inputs.bounds.components > 1 ? Interval{tau_ns / 1.4, tau_ns * 1.4}
                                                   : ranges_around(std::array{typical}).of(Quantity::kTauMean);
    for (const PhasorComponent& component : inputs.request.method.phasor_components) {
      const double own_ns = inputs.bounds.of(Quantity::kTauMean).clamp(component.tau_ns.value_or(around.low));
      if (inputs.bounds.components == 1) around = {std::min(around.low, own_ns), std::max(around.high, own_ns)};
    }
    options.unbiased_for_ns.push_back(inputs.request.ranges.given[kLifetimes[k]].value_or(around));
    inputs.log.note("corrected for the IRF, window and bins for lifetimes of {:.3g}:{:.3g} ns (--tau{})",
                    options.unbiased_for_ns[k].low, options.unbiased_for_ns[k].high, k + 1);
  }
  // A tau1 that noise has thrown far down would take the whole amplitude with it.
  if (options.unbiased_for_ns.size() == 2)
    options.bounds.tau_ns[0].low = options.bounds.tau_ns[0].clamp(options.unbiased_for_ns[0].low / 2);
  return options;
}

}  // namespace

std::unique_ptr<ImageEstimator> make_iem(const MethodInputs& inputs) {
  return make_closed_form(
      inputs, {ClosedFormKind::kIem, bounds_with_background(inputs, measures_background_before_pulse(inputs))});
}

std::unique_ptr<ImageEstimator> make_cmm(const MethodInputs& inputs) {
  return make_closed_form(
      inputs, {ClosedFormKind::kCmm, bounds_with_background(inputs, measures_background_before_pulse(inputs))});
}

std::unique_ptr<ImageEstimator> make_phasor(const MethodInputs& inputs) {
  const ClosedFormOptions options = whole_window_options(ClosedFormKind::kPhasor, inputs);
  if (inputs.instrument.axis.gates && !inputs.instrument.period_ns)
    bad_call("a phasor of gates needs the laser's period; give --period, in ns");
  const double omega_per_ns = phasor_omega_per_ns(inputs.instrument, options.harmonic);
  inputs.log.note("phasor at {:.4g} MHz, harmonic {} of {} (--harmonic)", omega_per_ns * 500 / std::numbers::pi,
                  options.harmonic, inputs.instrument.period_ns ? "the laser" : "the window, for want of a period");
  std::unique_ptr<ImageEstimator> estimator = make_closed_form(inputs, options);
  estimator->phasor_omega_per_ns = omega_per_ns;
  return estimator;
}

std::unique_ptr<ImageEstimator> make_bcmm(const MethodInputs& inputs) {
  if (inputs.bounds.components != 2) bad_call("bcmm has two components; leave out --components");
  return make_closed_form(inputs, whole_window_options(ClosedFormKind::kBcmm, inputs));
}

}  // namespace annflim
