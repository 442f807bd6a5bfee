#include "deploy/calibrate/pulse_checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/deviance.h"
#include "deploy/fit/linearised_fit.h"

namespace annflim {
namespace {

using Shape = std::vector<double>;

/// A spectrum's fit, and the derivatives of its counts by the pulse's time and by its variance.
struct Derivatives {
  Shape shapes, amounts, expected, per_ns, per_ns2;

  Derivatives(const Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options) {
    LifetimeSpectrum spectrum = fit_spectrum(instrument, decay, options);
    shapes = spectrum_shapes(instrument, options, spectrum.tau_ns);
    amounts = spectrum.photons;
    amounts.push_back(spectrum.background_photons);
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
               const Shape& variance, const Shape& similar_amounts) {
  Score score{.without = fit_shapes(instrument, shapes, counts, variance, similar_amounts)};
  score.with = fit_shapes(instrument, with_shape(shapes, more), counts, variance, score.without.amounts);
  score.amount = score.with.amounts.end()[-2] - score.with.amounts.back();
  // A lack of fit that is left counts as noise.
  const double dispersion = std::max(score.with.chi_square / static_cast<double>(counts.size()), 1.0);
  const double lrt_statistic = std::max(score.without.chi_square - score.with.chi_square, 1e-9) / dispersion;
  score.sigma = std::abs(score.amount) / std::sqrt(lrt_statistic);
  return score;
}

/// Null unless a plane explains how the shifts of the field's parts differ. Other differences are more likely the
/// sample's.
std::shared_ptr<const ShiftMap> plane_of_shifts(std::span<const Score> scores, std::span<const size_t> places) {
  constexpr size_t kSide = FieldDecays::kSide;
  constexpr size_t kFewestParts = 5;
  if (scores.size() < kFewestParts) return nullptr;
  const size_t count = scores.size();
  const auto from_middle = [](size_t index) { return static_cast<double>(index) - 1; };
  Shape design(3 * count, 1);
  Shape weights;
  Shape shifts_ns;
  for (size_t part = 0; part < count; ++part) {
    design[count + part] = from_middle(places[part] / kSide);
    design[2 * count + part] = from_middle(places[part] % kSide);
    // A score of 0 has no sigma of its own.
    weights.push_back(
        std::pow(std::max(scores[part].sigma, std::ranges::max(scores, {}, &Score::sigma).sigma / 10), -2));
    shifts_ns.push_back(scores[part].amount);
  }
  const Shape plane =
      solve_positive(weighted_products(design, weights, design), weighted_products(design, weights, shifts_ns));
  const Shape fitted = product(design, count, plane);
  const double mean_ns = dot(weights, shifts_ns) / std::reduce(weights.begin(), weights.end());
  double around_plane = 0;
  double around_mean = 0;
  for (size_t part = 0; part < count; ++part) {
    around_plane += weights[part] * std::pow(shifts_ns[part] - fitted[part], 2);
    around_mean += weights[part] * std::pow(shifts_ns[part] - mean_ns, 2);
  }
  if (around_plane > static_cast<double>(count) + around_mean / 5) return nullptr;
  ShiftMap map{kSide, kSide};
  for (size_t place = 0; place < kSide * kSide; ++place)
    map.shift_ns.push_back(static_cast<float>(plane[0] - mean_ns + plane[1] * from_middle(place / kSide) +
                                              plane[2] * from_middle(place % kSide)));
  return std::make_shared<ShiftMap>(std::move(map));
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
  const Score score = score_of(instrument, with_shape(derivatives.shapes, derivatives.per_ns), derivatives.per_ns2,
                               counts, variance, derivatives.amounts);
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

bool follow_pulse_width(Instrument& instrument, std::span<const double> decay, const Broadening& found, IrfAge age,
                        const SpectrumOptions& options, Log& log) {
  const double change_ns2 = found.variance_ns2 - instrument.broadening_ns2;
  if (std::abs(change_ns2 * found.tau_error_per_ns2) < threshold::kNamedError) return false;
  // Nothing can make a measured IRF narrower.
  const bool estimates = instrument.irf_is_estimated || (change_ns2 < 0 && age == IrfAge::kOfOtherData);
  if (change_ns2 > 0 || estimates) {
    Instrument adapted = instrument;
    adapted.irf = estimates ? estimate_irf(instrument, decay) : widened_irf(instrument, decay);
    adapted.irf_is_estimated = estimates;
    adapted.shift_ns = adapted.broadening_ns2 = 0;
    const size_t rows = instrument.response().rows();
    const double before = fit_spectrum(instrument, decay, options).deviance;
    const double after = fit_spectrum(adapted, decay, options).deviance;
    const std::span<const double> counts = in_window(decay, instrument);
    if (before - after >
            std::max(threshold::kExplainedLackOfFit * (before - static_cast<double>(rows)), 2 * kCriticalValue) &&
        rms_excess_residual(after, rows, std::reduce(counts.begin(), counts.end())) <
            threshold::kLackOfFitWithEstimatedIrf) {
      adapted.irf_shape_doubt = estimates ? 1 : std::max(adapted.irf_shape_doubt, 0.5);
      instrument = std::move(adapted);
      log.diagnose("irf_reshaped", change_ns2 > 0 ? "wider" : "narrower");
      return true;
    }
  }
  check_pulse_width(instrument, found,
                    age == IrfAge::kOfTheseData ? threshold::kSuspectedError : threshold::kNamedError, log);
  return false;
}

bool follow_slow_rise(Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options, Log& log) {
  const std::span<const double> counts = in_window(decay, instrument);
  const double to_peak_ns =
      (static_cast<double>(find_peak(counts)) + 0.5 - find_rise(counts)) * instrument.axis.bin_width_ns;
  const double usual_ns = instrument.irf_is_estimated ? threshold::kSlowRiseNs : 2 * scatter_lifetime_ns(instrument);
  if (to_peak_ns < usual_ns + instrument.axis.bin_width_ns) return false;
  const auto rows = static_cast<double>(instrument.response().rows());
  const double before = fit_spectrum(instrument, decay, options).deviance;
  if (before < rows + 2 * kCriticalValue) return false;
  Instrument rising = instrument;
  rising.irf = irf_with_slow_rise(instrument, decay);
  rising.shift_ns = rising.broadening_ns2 = 0;
  const double after = fit_spectrum(rising, decay, options).deviance;
  const double delay_ns = rising.irf->centre_ns() - rising.irf->peak_ns();
  if (before - after < std::max(threshold::kExplainedLackOfFit * (before - rows), 2 * kCriticalValue) ||
      delay_ns < to_peak_ns / 4)
    return false;
  rising.irf_shape_doubt = std::max(rising.irf_shape_doubt, 0.5);
  instrument = std::move(rising);
  log.diagnose("slow_rise");
  return true;
}

double shape_doubt_of(Instrument instrument, std::span<const double> decay, SpectrumOptions options) {
  if (instrument.irf_shape_doubt == 1) return 1;
  const Shape coarse = instrument.coarsen_to_pulse()(decay);
  // A lifetime that is shorter than the pulse is no flaw of the IRF.
  if (options.shortest_ns == 0) {
    const PooledFit fit =
        fit_supported(instrument, coarse, widest_bounds(instrument, 2), {.starts = std::make_shared<SharedStarts>()})
            .fit;
    if (fit.succeeded()) options.shortest_ns = std::min(fit.decay.tau_ns[0], scatter_lifetime_ns(instrument)) / 2;
  }
  const std::span<const double> counts = in_window(coarse, instrument);
  const double photons = std::max(std::reduce(counts.begin(), counts.end()), 1.0);
  const double residual =
      rms_excess_residual(fit_spectrum(instrument, coarse, options).deviance, counts.size(), photons);
  // Its own photon noise has another part of the error budget.
  const Shape irf = instrument.irf.value_or(Irf()).counts;
  const double of_noise = instrument.irf_noise.count_size / std::reduce(irf.begin(), irf.end());
  return std::clamp(std::sqrt(std::max(residual * residual - of_noise, 0.0)) / threshold::kLackOfFit,
                    instrument.irf_shape_doubt, 1.0);
}

double find_scatter(Instrument instrument, std::span<const double> fine_decay, double shortest_ns) {
  const Shape decay = instrument.coarsen_to_pulse()(fine_decay);
  const std::span<const double> counts = in_window(decay, instrument);
  const double photons = std::reduce(counts.begin(), counts.end());
  SpectrumOptions options{.shortest_ns = shortest_ns};
  const double of_given_shift = fit_spectrum(instrument, decay, options).deviance;
  const auto best_spectrum = [&](bool with_scatter) {
    options.with_scatter = with_scatter;
    instrument.shift_ns = refine_shift(instrument, decay, options).shift_ns;
    return fit_spectrum(instrument, decay, options);
  };
  const LifetimeSpectrum with = best_spectrum(true);
  // A flaw in the IRF also passes for some, but leaves a lack of fit.
  const bool explains =
      with.scattered_photons > threshold::kScatterFraction * photons &&
      of_given_shift - with.deviance > threshold::kScatterLikelihoodRatio &&
      rms_excess_residual(with.deviance, counts.size(), photons) < threshold::kLackOfFitWithEstimatedIrf;
  return explains && best_spectrum(false).deviance - with.deviance > threshold::kScatterLikelihoodRatio
             ? with.scattered_photons / photons
             : 0;
}

std::shared_ptr<const ShiftMap> fit_field_shift(Instrument instrument, const FieldDecays& field, bool may_map,
                                                Log& log) {
  constexpr double kLeastPhotons = 5000;
  const auto photons_of = [&](std::span<const double> decay) {
    const std::span<const double> counts = in_window(decay, instrument);
    return std::reduce(counts.begin(), counts.end());
  };
  const auto is_bright = [&](const Shape& part) { return photons_of(part) >= kLeastPhotons; };
  const Shape fine_decay = field.sum();
  if (std::ranges::count_if(field.parts, is_bright) < 2 || !shows_rise(instrument, fine_decay)) return nullptr;
  const Response coarse = instrument.coarsen_to_pulse();
  const Shape decay = coarse(fine_decay);
  // The shift may be wrong everywhere, which is no gradient.
  instrument.shift_ns = refine_shift(instrument, decay).shift_ns;
  // With the shortest lifetimes that can be told from a shift, since one part may have what the others lack.
  const Derivatives derivatives(instrument, decay, {});
  std::vector<Score> scores;
  std::vector<size_t> places;
  for (const Shape& fine_part : field.parts) {
    const Shape part = coarse(fine_part);
    if (!is_bright(part)) continue;
    const double fraction = photons_of(part) / photons_of(decay);
    const auto scaled = [&](Shape shape) {
      for (double& count : shape) count *= fraction;
      return shape;
    };
    const std::span<const double> counts = in_window(part, instrument);
    const ShapeFit own = fit_shapes(instrument, with_shape(derivatives.shapes, scaled(derivatives.per_ns)), counts,
                                    scaled(derivatives.expected), derivatives.amounts);
    places.push_back(&fine_part - field.parts.data());
    scores.push_back(
        score_of(instrument, derivatives.shapes, scaled(derivatives.per_ns), counts, own.expected, own.amounts));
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
  if (error < 2 * threshold::kNamedError) return nullptr;
  // The parts may as well differ in a lifetime that is far shorter than the pulse.
  if (fit_supported(instrument, decay, widest_bounds(instrument, 2)).fit.decay.tau_ns[0] <
      scatter_lifetime_ns(instrument) / 2)
    may_map = false;
  // A score is only the first step to a shift.
  for (size_t part = 0; may_map && part < scores.size(); ++part)
    scores[part].amount = fit_shift(instrument, coarse(field.parts[places[part]])).shift_ns - instrument.shift_ns;
  std::shared_ptr<const ShiftMap> plane = may_map ? plane_of_shifts(scores, places) : nullptr;
  plane ? log.diagnose("field_aligned", 1e3 * range_ns)
        : log.diagnose("shift_across_field", 1e3 * range_ns, 100 * error);
  return plane;
}

}  // namespace annflim
