#include "deploy/calibrate/lifetime_spectrum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/tac_range.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/non_negative.h"
#include "deploy/fit/optimisers.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

constexpr double kLifetimeRatio = 1.3;
/// A spectrum whose lifetimes have moved by less gives the same shift.
constexpr double kConvergedChange = 0.02;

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
double fit_amounts(const Instrument& instrument, std::span<const double> shapes, std::span<const double> counts,
                   std::span<const double> variance, LifetimeSpectrum& spectrum) {
  const size_t lifetimes = spectrum.tau_ns.size();
  spectrum.photons.push_back(spectrum.background_photons);
  ShapeFit fit = fit_shapes(instrument, shapes, counts, variance, spectrum.photons);
  spectrum.background_photons = fit.amounts[lifetimes];
  spectrum.scattered_photons = fit.amounts.size() > lifetimes + 1 ? fit.amounts.back() : 0;
  fit.amounts.resize(lifetimes);
  spectrum.photons = std::move(fit.amounts);
  spectrum.expected = std::move(fit.expected);
  return fit.chi_square;
}

/// The chi-square of a spectrum against the shift.
class ShiftProfile {
 public:
  ShiftProfile(const Instrument& instrument, std::span<const double> counts, const SpectrumOptions& options)
      : scale_ns(std::max(instrument.pulse_width_ns(), 2 * instrument.axis.finest_ns())),
        trial_(instrument),
        counts_(counts),
        window_(in_window(counts, instrument)),
        variance_(smoothed(window_)),
        options_(options) {}

  double operator()(double shift_ns) {
    trial_.shift_ns = shift_ns;
    return fit_amounts(trial_, spectrum_shapes(trial_, options_, spectrum_.tau_ns), window_, variance_, spectrum_);
  }

  /// With the weights of the fit at `start_ns`. Nothing if the minimum is not near that.
  std::optional<ShiftFit> minimum_near(double start_ns) {
    constexpr int kMostSteps = 6;
    trial_.shift_ns = start_ns;
    variance_ = variance_of(fit_spectrum(trial_, counts_, options_).expected, window_);
    const double step_ns = scale_ns / 20;
    Three around = at(start_ns, step_ns);
    for (int step = 0; around.middle > std::min(around.before, around.after); ++step) {
      if (step == kMostSteps) return std::nullopt;
      around =
          around.before < around.after
              ? Three{around.centre_ns - step_ns, (*this)(around.centre_ns - 2 * step_ns), around.before, around.middle}
              : Three{around.centre_ns + step_ns, around.middle, around.after, (*this)(around.centre_ns + 2 * step_ns)};
    }
    ShiftFit fit{around.centre_ns + step_ns * around.vertex(), std::min(step_ns / std::sqrt(around.bend()), scale_ns),
                 options_};
    // In a bright decay the profile is a parabola only close to its minimum.
    for (const double reach_ns : {step_ns / 5, step_ns / 25}) {
      if (fit.sigma_ns < reach_ns) fit.shift_ns += reach_ns * at(fit.shift_ns, reach_ns).vertex();
    }
    return fit;
  }

  double scale_ns;

 private:
  struct Three {
    double centre_ns, before, middle, after;

    double bend() const { return std::max((before + after) / 2 - middle, 1e-9); }
    /// Of their parabola, in steps from the middle.
    double vertex() const { return std::clamp((before - after) / (4 * bend()), -2.0, 2.0); }
  };

  Three at(double centre_ns, double step_ns) {
    return {centre_ns, (*this)(centre_ns - step_ns), (*this)(centre_ns), (*this)(centre_ns + step_ns)};
  }

  Instrument trial_;
  std::span<const double> counts_, window_;
  std::vector<double> variance_;
  SpectrumOptions options_;
  LifetimeSpectrum spectrum_;
};

/// The shift at which a decay of about the right length would rise where the counts do.
double shift_of_rise(const Instrument& instrument, const Irf& irf, std::span<const double> counts) {
  const double width_ns = instrument.axis.bin_width_ns;
  const double rise_ns = instrument.window_ns().low + find_rise(counts) * width_ns;
  const double shift_ns = rise_ns - (irf.peak_ns() - irf.fwhm_ns() / 6);
  return instrument.period_ns ? std::remainder(shift_ns, *instrument.period_ns) : shift_ns;
}

}  // namespace

std::vector<double> spectrum_shapes(const Instrument& instrument, const SpectrumOptions& options,
                                    std::vector<double>& tau_ns) {
  const DecayModel model(instrument);
  const size_t bins = model.bins();
  const double usual_ns = std::max(instrument.axis.finest_ns(), instrument.pulse_width_ns() / 2);
  const double shortest_ns = options.shortest_ns > 0 ? options.shortest_ns : usual_ns;
  const double steps = std::log(2 * instrument.window_ns().span() / shortest_ns) / std::log(kLifetimeRatio);
  tau_ns.resize(static_cast<size_t>(std::max(steps, 1.0)) + 1);
  std::vector<double> shapes(tau_ns.size() * bins);
  shapes.insert(shapes.end(), model.flat().begin(), model.flat().end());
  for (size_t k = 0; k < tau_ns.size(); ++k) {
    tau_ns[k] = shortest_ns * std::pow(kLifetimeRatio, k);
    model.species(tau_ns[k], std::span(shapes).subspan(k * bins, bins));
  }
  if (options.with_scatter) shapes.insert(shapes.end(), model.scatter().begin(), model.scatter().end());
  return shapes;
}

ShapeFit fit_shapes(const Instrument& instrument, std::span<const double> shapes, std::span<const double> counts,
                    std::span<const double> variance, std::span<const double> similar_amounts) {
  const size_t bins = counts.size();
  const double least_variance =
      std::min(1.0, 0.1 * std::reduce(counts.begin(), counts.end()) / static_cast<double>(bins));
  const Response response = instrument.response();
  std::vector<double> weighted = response(shapes);
  std::vector<double> target = response(counts);
  std::vector<double> weights = response(variance);
  for (double& weight : weights) weight = 1 / std::sqrt(std::max({weight, least_variance, 1e-30}));
  std::ranges::transform(target, weights, target.begin(), std::multiplies());
  for (auto column = weighted.begin(); column != weighted.end();)
    column = std::transform(weights.begin(), weights.end(), column, column, std::multiplies());
  ShapeFit fit{non_negative_least_squares(weighted, target, similar_amounts)};
  fit.expected = product(shapes, bins, fit.amounts);
  const std::vector<double> fitted = response(fit.expected);
  for (size_t row = 0; row < target.size(); ++row)
    fit.chi_square += std::pow(target[row] - fitted[row] * weights[row], 2);
  return fit;
}

LifetimeSpectrum fit_spectrum(const Instrument& instrument, std::span<const double> counts,
                              const SpectrumOptions& options) {
  const std::span<const double> window = in_window(counts, instrument);
  LifetimeSpectrum spectrum{.expected = smoothed(window)};
  // Weighting by the last fit's counts converges on the Poisson likelihood.
  const std::vector<double> shapes = spectrum_shapes(instrument, options, spectrum.tau_ns);
  for (int round = 0; round < 3; ++round)
    fit_amounts(instrument, shapes, window, variance_of(spectrum.expected, window), spectrum);
  spectrum.deviance = poisson_deviance(instrument.response(), window, spectrum.expected);
  return spectrum;
}

ShiftFit fit_shift(const Instrument& instrument, std::span<const double> counts, const SpectrumOptions& options) {
  if (!instrument.irf) return {0, 0};
  const std::span<const double> window = in_window(counts, instrument);
  ShiftProfile profile(instrument, counts, options);
  const auto chi_square = std::ref(profile);
  const double scale_ns = profile.scale_ns;
  // Gates have no one rising edge.
  const double guess_ns =
      !instrument.axis.gates
          ? shift_of_rise(instrument, *instrument.irf, window)
          : minimise(chi_square, {instrument.shift_ns - 4 * scale_ns, instrument.shift_ns + 4 * scale_ns}, 9, scale_ns)
                .at;
  const double rough_ns = minimise(chi_square, {guess_ns - scale_ns, guess_ns + scale_ns}, 7, scale_ns / 4).at;
  return profile.minimum_near(rough_ns).value_or(ShiftFit{rough_ns, scale_ns, options});
}

ShiftFit refine_shift(const Instrument& instrument, std::span<const double> counts, const SpectrumOptions& options) {
  const std::optional<ShiftFit> fit =
      instrument.irf ? ShiftProfile(instrument, counts, options).minimum_near(instrument.shift_ns) : std::nullopt;
  return fit ? *fit : fit_shift(instrument, counts, options);
}

ShiftFit fit_first_shift(Instrument instrument, std::span<const double> counts, SpectrumOptions options) {
  const std::vector<double> decay = instrument.coarsen_to_pulse()(counts);
  ShiftFit fit = fit_shift(instrument, decay, options);
  Ranges bounds = widest_bounds(instrument, 2);
  if (options.with_scatter) bounds.scatter = {0, 0.9};
  const SelectionRules quick{.starts = std::make_shared<SharedStarts>()};
  for (int round = 0; round < 2; ++round) {
    instrument.shift_ns = fit.shift_ns;
    instrument.shift_sigma_ns = fit.sigma_ns;
    const PooledFit pooled = round == 0 ? fit_supported(instrument, decay, bounds, quick).fit
                                        : fit_pooled(instrument, decay, bounds, {}, {.starts = quick.starts.get()});
    if (!pooled.succeeded()) break;
    bounds = pooled.bounds;
    const double last_ns = options.shortest_ns;
    options = {pooled.decay.tau_ns[0] / 2, bounds.scatter.high > 0};
    if (round > 0 && std::abs(options.shortest_ns / last_ns - 1) < kConvergedChange) break;
    fit = refine_shift(instrument, decay, options);
  }
  return fit;
}

}  // namespace annflim
