#include "deploy/fit/shape_doubt.h"

#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/fit/component_selection.h"
#include "deploy/fit/deviance.h"

namespace annflim {
namespace {

/// A fraction of the light that comes late, by an exponential delay.
struct Tail {
  double delay_widths, fraction;
};
/// A detector's transit times skew the pulse, diffusion in a photodiode gives a tenth of it a tail of a few widths, and
/// reflections add a percent later still.
constexpr std::array<Tail, 4> kTails{{{0.5, 0.15}, {1.5, 0.05}, {4, 0.08}, {12, 0.01}}};
/// Of the pulse's variance.
constexpr double kWidening = 0.3;

/// The counts seem to rule out a tail that a further, unfitted lifetime could hide. So this much of the prior variance
/// stays.
constexpr double kHiddenVariance = 0.2;

/// Convolutions commute, so the tail is given to the counts themselves.
std::vector<double> change_with_tail(std::span<const double> expected, double delay_bins, double fraction) {
  const double kept = std::exp(-1 / delay_bins);
  // The part of a bin's light that a delay leaves within it.
  const double stays = 1 - delay_bins * (1 - kept);
  std::vector<double> change(expected.size());
  double waiting = expected[0] * delay_bins;
  for (size_t bin = 0; bin < expected.size(); ++bin) {
    change[bin] = fraction * (waiting * (1 - kept) - (1 - stays) * expected[bin]);
    waiting = waiting * kept + (1 - stays) * expected[bin];
  }
  return change;
}

}  // namespace

ShapeDoubt::ShapeDoubt(const Instrument& instrument, const PooledFit& fit, const LinearisedFit& linear,
                       const LinearisedFit::Shift& shift) {
  const double width_bins = scatter_lifetime_ns(instrument) / instrument.axis.bin_width_ns;
  const std::vector<double>& expected = fit.expected;
  for (const Tail tail : kTails)
    changes_.push_back(
        change_with_tail(expected, tail.delay_widths * width_bins, tail.fraction * instrument.irf_shape_doubt));
  std::vector<double>& wider = changes_.emplace_back(expected.size());
  const double variance_bins2 = kWidening * instrument.irf_shape_doubt * std::pow(width_bins / 2.355, 2);
  for (size_t bin = 1; bin + 1 < wider.size(); ++bin)
    wider[bin] = variance_bins2 / 2 * (expected[bin - 1] - 2 * expected[bin] + expected[bin + 1]);
  // A shift that is fitted takes up its part of each.
  for (std::vector<double>& change : changes_) {
    const double shift_ns = shift.influence.empty() ? 0 : dot(shift.influence, change);
    for (size_t bin = 0; bin < shift.influence.size(); ++bin) change[bin] -= shift_ns * shift.counts_per_ns[bin];
  }

  std::vector<double> residuals(expected.size());
  std::ranges::transform(fit.counts, expected, residuals.begin(), std::minus());
  const double dispersion = dispersion_at_any_scale(instrument.response(), fit.counts, expected);
  std::vector<double> scores;
  for (const std::vector<double>& change : changes_) {
    const std::vector<double> weights = linear.score_weights(change);
    for (const std::vector<double>& other : changes_)
      information_.push_back(dot(weights, other) / dispersion + (&other == &change ? 1 : 0));
    scores.push_back(dot(weights, residuals) / dispersion);
  }
  // An estimate has taken from the counts what they tell, and what it leaves of them is the sample's.
  posterior_mean_ =
      instrument.irf_is_estimated ? std::vector<double>(scores.size()) : solve_positive(information_, scores);
}

double ShapeDoubt::sigma_of(std::span<const double> influence) const {
  std::vector<double> effects(changes_.size());
  std::ranges::transform(changes_, effects.begin(),
                         [&](const std::vector<double>& change) { return dot(influence, change); });
  return std::sqrt(
      std::lerp(dot(effects, solve_positive(information_, effects)), dot(effects, effects), kHiddenVariance) +
      std::pow(dot(effects, posterior_mean_), 2));
}

}  // namespace annflim
