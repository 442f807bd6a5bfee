#include "deploy/calibrate/irf_estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/irf_shape.h"
#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/decay/decay_model.h"
#include "deploy/decay/irf_floor.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/non_negative.h"
#include "deploy/fit/optimisers.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

struct Rise {
  double half_ns;   ///< Where the decay reaches half of its height.
  double width_ns;  ///< From there to the peak, which is about the IRF's width.
};

Rise rise_of(const Instrument& instrument, std::span<const double> counts) {
  const std::span<const double> window = in_window(counts, instrument);
  const double half = find_rise(window);
  const double width_ns = instrument.axis.bin_width_ns;
  return {instrument.window_ns().low + half * width_ns,
          std::max(static_cast<double>(find_peak(window)) + 0.5 - half, 1.5) * width_ns};
}

constexpr double kStepsInWidth = 16;

/// The instrument's IRF where it lies in the data, on fine steps.
Irf core_of(const Instrument& instrument) {
  const Irf own = instrument.irf.value_or(Irf());
  const IrfCurve curve(own);
  const double photons = std::reduce(own.counts.begin(), own.counts.end());
  Irf core{own.start_ns + instrument.shift_ns, scatter_lifetime_ns(instrument) / kStepsInWidth};
  core.counts.resize(static_cast<size_t>(own.time_ns().span() / core.bin_width_ns) + 1);
  for (size_t bin = 0; bin < core.counts.size(); ++bin) {
    const double time_ns = own.start_ns + static_cast<double>(bin) * core.bin_width_ns;
    core.counts[bin] = photons * curve.moments({time_ns, time_ns + core.bin_width_ns}, 0, 1)[0];
  }
  return core;
}

}  // namespace

Irf estimate_irf(const Instrument& instrument, std::span<const double> counts, ThreadPool* threads) {
  const Rise rise = rise_of(instrument, counts);
  Instrument gaussian = instrument;
  gaussian.irf = gaussian_irf(rise.half_ns, rise.width_ns);
  const std::vector<double> coarse = gaussian.coarsen_to_pulse()(counts);
  // The plain Gaussian that suits the rise sets the scale of the priors.
  const auto of_width = [&](double log_width) {
    Instrument own = gaussian;
    own.irf = gaussian_irf(rise.half_ns, rise.width_ns * std::exp(log_width));
    own.shift_ns = fit_shift(own, coarse, {.shortest_ns = rise.width_ns}).shift_ns;
    return own;
  };
  const auto deviance = [&](double log_width) {
    return fit_spectrum(of_width(log_width), coarse, {.shortest_ns = rise.width_ns}).deviance;
  };
  gaussian = of_width(minimise(deviance, {-1.4, 0.7}, 4, 0.5, threads).at);
  const double step_ns = scatter_lifetime_ns(gaussian) / kStepsInWidth;
  const Irf instant{rise.half_ns + gaussian.shift_ns - step_ns / 2, step_ns, {1}};
  // Detectors have a fast tail of a fraction of their width. From none to a tenth of the light is in its shoulder, and
  // in a slow tail.
  return one_pulse(fit_irf_shape(gaussian, coarse, instant, {{0.8, 2}, {0.3, 2}, {0.04, 3}, {0.007, 4}, true}, threads),
                   instrument.period_ns);
}

Irf irf_with_slow_rise(const Instrument& instrument, std::span<const double> counts) {
  constexpr ShapePrior::LogNormal kNone{1e-4, 1};
  constexpr ShapePrior::LogNormal kRisingFraction{0.6, 1.6};
  // The pulse lies at the foot of the rise.
  Instrument early = instrument;
  const Rise rise = rise_of(instrument, counts);
  const std::span<const double> window = in_window(counts, instrument);
  auto foot = window.begin() + static_cast<ptrdiff_t>(find_peak(window));
  const auto [floor, top] = std::ranges::minmax(window);
  while (foot != window.begin() && *foot > floor + (top - floor) / 10) --foot;
  const double foot_ns =
      instrument.window_ns().low + static_cast<double>(foot - window.begin() + 1) * instrument.axis.bin_width_ns;
  if (instrument.irf_is_estimated) early.irf = gaussian_irf(foot_ns, rise.width_ns / 4);
  early.shift_ns = foot_ns - early.irf.value_or(Irf()).peak_ns();
  const double step_ns = scatter_lifetime_ns(early) / kStepsInWidth;
  return one_pulse(
      instrument.irf_is_estimated
          ? fit_irf_shape(early, counts, {foot_ns, step_ns, {1}},
                          {{0.8, 2}, {0.15, 2}, kNone, kRisingFraction, false, true})
          : fit_irf_shape(early, counts, core_of(early), {{0.05, 1}, {0.01, 1}, kNone, kRisingFraction, false, true}),
      instrument.period_ns);
}

Irf widened_irf(const Instrument& instrument, std::span<const double> counts) {
  return one_pulse(
      fit_irf_shape(instrument, counts, core_of(instrument), {{0.4, 2.5}, {0.15, 2.5}, {1e-4, 1}, {1e-4, 1}, false}),
      instrument.period_ns);
}

Irf irf_from_reference(const Instrument& instrument, std::span<const double> counts, double tau_ns) {
  const Rise rise = rise_of(instrument, counts);
  const std::span<const double> window = in_window(counts, instrument);
  const double width_ns = instrument.axis.bin_width_ns;
  // Farther out, the non-negative fit would turn the decay's noise into false echoes.
  const Interval reach{rise.half_ns - 3 * rise.width_ns, rise.half_ns + 5 * rise.width_ns};
  const double step_ns = width_ns * std::ceil(reach.span() / width_ns / 64);
  Irf irf{std::floor(reach.low / width_ns) * width_ns, step_ns,
          std::vector<double>(static_cast<size_t>(reach.span() / step_ns) + 2)};

  // A column for each piece of the IRF, and a last one for the background.
  std::vector<double> columns((irf.counts.size() + 1) * window.size(), 1);
  std::vector<double> amplitudes(irf.counts.size());
  Instrument piece = instrument;
  for (size_t index = 0; index < irf.counts.size(); ++index) {
    piece.irf = Irf{irf.start_ns + static_cast<double>(index) * step_ns, step_ns, {1}};
    amplitudes[index] =
        DecayModel(piece).species(tau_ns, std::span(columns).subspan(index * window.size(), window.size()));
  }
  std::vector<double> target(window.size());
  for (size_t bin = 0; bin < window.size(); ++bin) {
    const double weight = 1 / std::sqrt(window[bin] + 3);
    target[bin] = window[bin] * weight;
    for (size_t index = bin; index < columns.size(); index += window.size()) columns[index] *= weight;
  }
  const std::vector<double> photons = non_negative_least_squares(columns, target);
  std::ranges::transform(amplitudes, photons, irf.counts.begin(), std::multiplies());
  return one_pulse(irf, instrument.period_ns);
}

}  // namespace annflim
