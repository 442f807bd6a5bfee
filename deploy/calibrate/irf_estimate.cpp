#include "deploy/calibrate/irf_estimate.h"

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/decay/decay_model.h"
#include "deploy/decay/irf_floor.h"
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

Irf tailed_gaussian(double centre_ns, double fwhm_ns, double tail_ns) {
  Irf irf = gaussian_irf(centre_ns, fwhm_ns);
  irf.counts.resize(irf.counts.size() + static_cast<size_t>(12 * tail_ns / irf.bin_width_ns));
  const double kept = std::exp(-irf.bin_width_ns / tail_ns);
  for (size_t bin = 1; bin < irf.counts.size(); ++bin) irf.counts[bin] += kept * irf.counts[bin - 1];
  return irf;
}

}  // namespace

Irf estimate_irf(const Instrument& instrument, std::span<const double> counts) {
  const Rise rise = rise_of(instrument, counts);
  Instrument trial = instrument;
  trial.irf = gaussian_irf(rise.half_ns, rise.width_ns);
  trial.shift_ns = fit_shift(trial, counts).shift_ns;
  const PooledFit first = fit_pooled(trial, counts, widest_bounds(trial, 2));
  const SpectrumOptions options{.shortest_ns = std::max(first.decay.tau_ns[0] / 2, rise.width_ns)};

  const auto deviance = [&](double log_fwhm, double log_tail) {
    trial.irf = tailed_gaussian(rise.half_ns, rise.width_ns * std::exp(log_fwhm), rise.width_ns * std::exp(log_tail));
    trial.shift_ns = fit_shift(trial, counts, options).shift_ns;
    return fit_spectrum(trial, counts, options).deviance;
  };
  const auto best_width = [&](double log_tail) {
    return minimise([&](double log_fwhm) { return deviance(log_fwhm, log_tail); }, {-1.5, 0.9}, 4, 0.02);
  };
  const double log_tail = minimise([&](double at) { return best_width(at).value; }, {-3, 0}, 4, 0.1).at;
  deviance(best_width(log_tail).at, log_tail);
  Irf irf = trial.irf.value_or(Irf());
  irf.start_ns += trial.shift_ns;
  return one_pulse(irf, instrument.period_ns);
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
