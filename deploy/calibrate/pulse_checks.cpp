#include "deploy/calibrate/pulse_checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/tac_range.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/linearised_fit.h"

namespace annflim {
namespace {

using Shape = std::vector<double>;

/// A spectrum's fit, and the derivatives of its counts by the pulse's time and by its variance.
struct Derivatives {
  Shape shapes, expected, per_ns, per_ns2;

  Derivatives(const Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options) {
    LifetimeSpectrum spectrum = fit_spectrum(instrument, decay, options);
    shapes = spectrum_shapes(instrument, options, spectrum.tau_ns);
    expected = spectrum.expected;
    const size_t bins = expected.size();
    const auto moved_by = [&](double delay_ns) {
      const Shape moved = spectrum_shapes(instrument.shifted_by(delay_ns), options, spectrum.tau_ns);
      Shape change(bins);
      for (size_t index = 0; index < spectrum.photons.size() * bins; ++index)
        change[index % bins] += spectrum.photons[index / bins] * (moved[index] - shapes[index]);
      return change;
    };
    const double step_ns = instrument.irf.value_or(Irf()).fwhm_ns() / 4;
    const Shape later = moved_by(step_ns);
    const Shape earlier = moved_by(-step_ns);
    for (size_t bin = 0; bin < bins; ++bin) {
      per_ns.push_back((later[bin] - earlier[bin]) / (2 * step_ns));
      per_ns2.push_back((later[bin] + earlier[bin]) / (2 * step_ns * step_ns));
    }
  }
};

/// With either sign.
Shape with_shape(Shape shapes, const Shape& more) {
  shapes.insert(shapes.end(), more.begin(), more.end());
  std::ranges::transform(more, std::back_inserter(shapes), std::negate());
  return shapes;
}

struct Score {
  double amount, sigma;
  ShapeFit with, without;
};

Score score_of(const Instrument& instrument, const Shape& shapes, const Shape& more, std::span<const double> counts,
               const Shape& variance) {
  Score score{.with = fit_shapes(instrument, with_shape(shapes, more), counts, variance),
              .without = fit_shapes(instrument, shapes, counts, variance)};
  score.amount = score.with.amounts.end()[-2] - score.with.amounts.back();
  // A lack of fit that is left counts as noise.
  const double dispersion = std::max(score.with.chi_square / static_cast<double>(counts.size()), 1.0);
  const double lrt_statistic = std::max(score.without.chi_square - score.with.chi_square, 1e-9) / dispersion;
  score.sigma = std::abs(score.amount) / std::sqrt(lrt_statistic);
  return score;
}

/// The relative change in tau_mean that a change in the counts brings about.
double tau_error_of(const Instrument& instrument, std::span<const double> decay, const Shape& change) {
  const PooledFit fit = fit_supported(instrument, decay, widest_bounds(instrument, 2)).fit;
  if (!fit.succeeded()) return 0;
  return dot(LinearisedFit(instrument, fit).influence(Quantity::kTauMean), change) / fit.decay.tau_mean_ns();
}

}  // namespace

Broadening fit_broadening(Instrument instrument, std::span<const double> fine_decay, const SpectrumOptions& options) {
  const Shape decay = instrument.coarsen_to_pulse()(fine_decay);
  const Derivatives derivatives(instrument, decay, options);
  const std::span<const double> counts = in_window(decay, instrument);
  Shape variance(counts.size());
  std::ranges::transform(counts, derivatives.expected, variance.begin(),
                         [](double a, double b) { return (a + b) / 2; });
  const Score score =
      score_of(instrument, with_shape(derivatives.shapes, derivatives.per_ns), derivatives.per_ns2, counts, variance);
  Broadening found{score.amount, score.sigma};
  if (std::abs(score.amount - instrument.broadening_ns2) <= threshold::kSigmas * score.sigma || score.amount == 0)
    return found;
  // The true pulse is wider, and also lies elsewhere than the shift that was fitted with the wrong width.
  const double delay_ns = score.with.amounts.end()[-4] - score.with.amounts.end()[-3];
  Shape change(counts.size());
  for (size_t bin = 0; bin < change.size(); ++bin)
    change[bin] = derivatives.per_ns2[bin] + delay_ns / score.amount * derivatives.per_ns[bin];
  found.tau_error_per_ns2 = tau_error_of(instrument, decay, change);
  return found;
}

void check_pulse_width(const Instrument& instrument, const Broadening& found, double least_error, Log& log) {
  const double change_ns2 = found.variance_ns2 - instrument.broadening_ns2;
  const double error = change_ns2 * found.tau_error_per_ns2;
  if (std::abs(error) >= least_error)
    log.diagnose("pulse_width", change_ns2 > 0 ? "wider" : "narrower", 100 * std::abs(error),
                 error > 0 ? "long" : "short");
}

void check_field(Instrument instrument, const FieldDecays& field, Log& log) {
  constexpr double kLeastPhotons = 5000;
  const auto photons_of = [&](std::span<const double> decay) {
    const std::span<const double> counts = in_window(decay, instrument);
    return std::reduce(counts.begin(), counts.end());
  };
  const auto is_bright = [&](const Shape& part) { return photons_of(part) >= kLeastPhotons; };
  const Shape fine_decay = field.sum();
  if (std::ranges::count_if(field.parts, is_bright) < 2 || !shows_rise(instrument, fine_decay)) return;
  const Response coarse = instrument.coarsen_to_pulse();
  const Shape decay = coarse(fine_decay);
  // A shift that was given may be wrong everywhere, which is no gradient.
  if (instrument.shift_sigma_ns == 0) instrument.shift_ns = fit_shift(instrument, decay).shift_ns;
  // With the shortest lifetimes that can be told from a shift, since one part may have what the others lack.
  const Derivatives derivatives(instrument, decay, {});
  std::vector<Score> scores;
  for (const Shape& fine_part : field.parts) {
    const Shape part = coarse(fine_part);
    if (!is_bright(part)) continue;
    const double fraction = photons_of(part) / photons_of(decay);
    const auto scaled = [&](Shape shape) {
      for (double& count : shape) count *= fraction;
      return shape;
    };
    const std::span<const double> counts = in_window(part, instrument);
    const Shape variance = fit_shapes(instrument, with_shape(derivatives.shapes, scaled(derivatives.per_ns)), counts,
                                      scaled(derivatives.expected))
                               .expected;
    scores.push_back(score_of(instrument, derivatives.shapes, scaled(derivatives.per_ns), counts, variance));
  }
  double range_ns = 0;
  for (const Score& late : scores) {
    for (const Score& early : scores) {
      if (late.amount - early.amount > (threshold::kSigmas + 1) * std::hypot(late.sigma, early.sigma))
        range_ns = std::max(range_ns, late.amount - early.amount);
    }
  }
  // Either end lies half of the range from the shift that is used.
  const double error = range_ns > 0 ? range_ns * std::abs(tau_error_of(instrument, decay, derivatives.per_ns)) : 0;
  if (error < 2 * threshold::kNamedError) return;
  log.diagnose("shift_across_field", 1e3 * range_ns, 100 * error);
}

}  // namespace annflim
