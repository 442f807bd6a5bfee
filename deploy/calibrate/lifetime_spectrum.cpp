#include "deploy/calibrate/lifetime_spectrum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/live_bins.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/minimise.h"
#include "deploy/fit/non_negative.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

constexpr double kLifetimeRatio = 1.3;

/// A first guess at each bin's variance. The count itself would give empty bins too much say.
std::vector<double> smoothed(std::span<const double> counts) {
  std::vector<double> variance(counts.size());
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    double sum = counts[bin];
    double bins = 1;
    for (size_t reach = 1; sum < 25 && reach <= 8 && reach <= bin && bin + reach < counts.size(); ++reach) {
      sum += counts[bin - reach] + counts[bin + reach];
      bins += 2;
    }
    variance[bin] = sum / bins;
  }
  return variance;
}

/// A fit's counts, except where it misses so badly that they would blow the weights up.
std::vector<double> variance_of(std::vector<double> expected, std::span<const double> counts) {
  for (size_t bin = 0; bin < counts.size(); ++bin) expected[bin] = std::max(expected[bin], counts[bin] / 4);
  return expected;
}

/// One weighted least-squares fit. Returns its chi-square.
double fit_once(const Instrument& instrument, std::span<const double> counts, std::span<const double> variance,
                const SpectrumOptions& options, LifetimeSpectrum& spectrum) {
  const DecayModel model(instrument);
  const size_t bins = model.bins();
  const double usual_ns = std::max(instrument.axis.bin_width_ns, instrument.irf ? instrument.irf->fwhm_ns() / 2 : 0);
  const double shortest_ns = options.shortest_ns > 0 ? options.shortest_ns : usual_ns;
  const double steps = std::log(2 * instrument.window_ns().span() / shortest_ns) / std::log(kLifetimeRatio);
  const auto lifetimes = static_cast<size_t>(std::max(steps, 1.0)) + 1;

  // The columns: each lifetime, the background, and scattered light.
  std::vector<double> shapes((lifetimes + 2) * bins, 1.0 / static_cast<double>(bins));
  spectrum.tau_ns.resize(lifetimes);
  for (size_t k = 0; k < lifetimes; ++k) {
    spectrum.tau_ns[k] = shortest_ns * std::pow(kLifetimeRatio, k);
    model.species(spectrum.tau_ns[k], std::span(shapes).subspan(k * bins, bins));
  }
  std::ranges::copy(model.scatter(), shapes.end() - static_cast<ptrdiff_t>(bins));
  if (!options.with_scatter) shapes.resize(shapes.size() - bins);

  const double least_variance =
      std::min(1.0, 0.1 * std::reduce(counts.begin(), counts.end()) / static_cast<double>(bins));
  std::vector<double> weighted = shapes;
  std::vector<double> target(bins);
  std::vector<double> weights(bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    weights[bin] = 1 / std::sqrt(std::max({variance[bin], least_variance, 1e-30}));
    target[bin] = counts[bin] * weights[bin];
    for (size_t index = bin; index < weighted.size(); index += bins) weighted[index] *= weights[bin];
  }
  spectrum.photons = non_negative_least_squares(weighted, target);

  spectrum.expected.assign(bins, 0);
  for (size_t k = 0; k < spectrum.photons.size(); ++k) {
    for (size_t bin = 0; bin < bins; ++bin) spectrum.expected[bin] += spectrum.photons[k] * shapes[k * bins + bin];
  }
  spectrum.background_photons = spectrum.photons[lifetimes];
  spectrum.scattered_photons = options.with_scatter ? spectrum.photons.back() : 0;
  spectrum.photons.resize(lifetimes);
  double chi_square = 0;
  for (size_t bin = 0; bin < bins; ++bin)
    chi_square += std::pow(target[bin] - spectrum.expected[bin] * weights[bin], 2);
  return chi_square;
}

/// The shift at which a decay of about the right length would rise where the counts do.
double shift_of_rise(const Instrument& instrument, const Irf& irf, std::span<const double> counts) {
  const double width_ns = instrument.axis.bin_width_ns;
  const double rise_ns = instrument.window_ns().low + find_rise(counts) * width_ns;
  const double shift_ns = rise_ns - (irf.peak_ns() - irf.fwhm_ns() / 6);
  return instrument.period_ns ? std::remainder(shift_ns, *instrument.period_ns) : shift_ns;
}

}  // namespace

LifetimeSpectrum fit_spectrum(const Instrument& instrument, std::span<const double> counts,
                              const SpectrumOptions& options) {
  const std::span<const double> window = in_window(counts, instrument);
  LifetimeSpectrum spectrum{.expected = smoothed(window)};
  // Weighting by the last fit's counts converges on the Poisson likelihood.
  for (int round = 0; round < 3; ++round)
    fit_once(instrument, window, variance_of(spectrum.expected, window), options, spectrum);
  spectrum.deviance = poisson_deviance(window, spectrum.expected);
  return spectrum;
}

ShiftFit fit_shift(const Instrument& instrument, std::span<const double> counts, const SpectrumOptions& options) {
  if (!instrument.irf) return {0, 0};
  const std::span<const double> window = in_window(counts, instrument);
  std::vector<double> variance = smoothed(window);
  Instrument trial = instrument;
  LifetimeSpectrum spectrum;
  const auto chi_square = [&](double shift_ns) {
    trial.shift_ns = shift_ns;
    return fit_once(trial, window, variance, options, spectrum);
  };
  const double scale_ns = std::max(instrument.irf->fwhm_ns(), 2 * instrument.axis.bin_width_ns);
  const double guess_ns = shift_of_rise(instrument, *instrument.irf, window);
  Minimum best = minimise(chi_square, {guess_ns - scale_ns, guess_ns + scale_ns}, 7, scale_ns / 30);
  trial.shift_ns = best.at;
  variance = variance_of(fit_spectrum(trial, counts, options).expected, window);
  best = minimise(chi_square, {best.at - scale_ns / 8, best.at + scale_ns / 8}, 3, scale_ns / 1000);

  const double step_ns = scale_ns / 20;
  const double bend = (chi_square(best.at - step_ns) + chi_square(best.at + step_ns)) / 2 - best.value;
  return {best.at, step_ns / std::sqrt(std::max(bend, 1e-9))};
}

ShiftFit fit_first_shift(Instrument instrument, std::span<const double> counts, SpectrumOptions options) {
  ShiftFit fit = fit_shift(instrument, counts, options);
  Ranges bounds = widest_bounds(instrument, 2);
  if (options.with_scatter) bounds.scatter = {0, 0.9};
  for (int round = 0; round < 2; ++round) {
    instrument.shift_ns = fit.shift_ns;
    const PooledFit pooled = fit_pooled(instrument, counts, bounds);
    if (!pooled.succeeded()) break;
    options.shortest_ns = pooled.decay.tau_ns[0] / 2;
    fit = fit_shift(instrument, counts, options);
  }
  return fit;
}

}  // namespace annflim
