#include "deploy/fit/joint_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/core/error.h"
#include "deploy/fit/optimisers.h"

namespace annflim {
namespace {

constexpr int kMostSteps = 50;
constexpr double kDifferenceStep = 1e-5;
/// Of a lifetime that is given.
constexpr double kCertain = 1e14;

Ranges with_lifetimes(Ranges bounds, std::vector<double> tau_ns) {
  std::ranges::sort(tau_ns);
  for (size_t k = 0; k < tau_ns.size(); ++k) bounds.tau_ns[k] = {tau_ns[k], tau_ns[k]};
  return bounds;
}

/// The profile likelihood of one decay, as a function of the logarithms of the lifetimes that `bounds` fix.
Quadratic profile_of(const MeasuredDecay& measured, const Ranges& bounds) {
  const Instrument& instrument = measured.instrument;
  const auto size = static_cast<size_t>(bounds.components);
  const PooledFit fit = fit_pooled(instrument, measured.counts, bounds, measured.blank);
  if (!fit.succeeded()) return {0, std::vector<double>(size), std::vector<double>(size * size)};

  // The Jacobian: of the lifetimes, and of the brightness and the other parameters within their bounds.
  const DecayModel model(instrument);
  const Response response = instrument.response();
  const std::vector<double> shape = response(model.shape(fit.decay));
  std::vector<double> of_lifetimes;
  std::vector<double> of_others = shape;
  const auto add_column = [&](Quantity quantity, double scale, std::vector<double>& columns) {
    DecayParameters moved = fit.decay;
    moved.set(quantity, moved.value(quantity) + scale * kDifferenceStep);
    std::ranges::transform(
        response(model.shape(moved)), shape, std::back_inserter(columns),
        [&](double after, double before) { return (after - before) * fit.decay_photons / kDifferenceStep; });
  };
  for (double& value : of_others) value *= fit.decay_photons;
  for (int k = 0; k < bounds.components; ++k) add_column(lifetime_of(k), fit.decay.tau_ns[k], of_lifetimes);
  for (const Quantity quantity : bounds.parameters()) {
    const Interval range = bounds.of(quantity);
    if (fit.decay.value(quantity) > range.low + kDifferenceStep &&
        fit.decay.value(quantity) < range.high - kDifferenceStep)
      add_column(quantity, 1, of_others);
  }
  std::vector<double> weights = response(fit.expected);
  std::vector<double> residuals = response(in_window(measured.counts, instrument));
  std::ranges::transform(residuals, weights, residuals.begin(), std::minus());
  for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;

  // What the others can make up for tells nothing of the lifetimes (Schur complement).
  const std::vector<double> absorbed = product(of_others, weights.size(),
                                               solve_positive(weighted_products(of_others, weights, of_others),
                                                              weighted_products(of_others, weights, of_lifetimes)));
  std::ranges::transform(of_lifetimes, absorbed, of_lifetimes.begin(), std::minus());
  return {fit.deviance / 2, weighted_products(of_lifetimes, weights, residuals),
          weighted_products(of_lifetimes, weights, of_lifetimes)};
}

/// From the sum of the decays, which shows each component that any of them has.
std::vector<double> starting_lifetimes(std::span<const MeasuredDecay> decays, const Ranges& bounds) {
  std::vector<double> sum(decays[0].counts.size());
  double alike = 0;
  for (const MeasuredDecay& decay : decays) {
    if (decay.counts.size() != sum.size()) continue;
    std::ranges::transform(sum, decay.counts, sum.begin(), std::plus());
    ++alike;
  }
  const PooledFit fit = fit_pooled(decays[0].instrument, sum, bounds, decays[0].blank.times(alike));
  if (!fit.succeeded()) bad_data("the files have no decay from which to find shared lifetimes");
  std::vector<double> tau_ns(bounds.components);
  // Apart, in case that fit has merged them.
  for (int k = 0; k < bounds.components; ++k) tau_ns[k] = bounds.tau_ns[k].clamp(fit.decay.tau_ns[k] * (1 + 0.02 * k));
  return tau_ns;
}

}  // namespace

double JointFit::sigma_ns(size_t component) const {
  const size_t size = lifetimes.tau_ns.size();
  std::vector<double> unit(size);
  unit[component] = 1;
  return lifetimes.tau_ns[component] * std::sqrt(solve_positive(lifetimes.information, unit)[component]);
}

JointFit fit_jointly(std::span<const MeasuredDecay> decays, const Ranges& bounds, ThreadPool& threads) {
  const auto size = static_cast<size_t>(bounds.components);
  const auto lifetimes_at = [&](std::vector<double> logarithms) {
    for (size_t k = 0; k < size; ++k) logarithms[k] = bounds.tau_ns[k].clamp(std::exp(logarithms[k]));
    return logarithms;
  };
  LevenbergMarquardt search{starting_lifetimes(decays, bounds)};
  for (size_t k = 0; k < size; ++k) {
    search.trial[k] = std::log(search.trial[k]);
    search.bounds.push_back({std::log(bounds.tau_ns[k].low), std::log(bounds.tau_ns[k].high)});
  }
  std::vector<Quadratic> parts(decays.size());
  for (int step = 0; step < kMostSteps; ++step) {
    std::ranges::sort(search.trial);
    threads.parallel_for(decays.size(), [&](size_t index, size_t /*worker*/) {
      parts[index] = profile_of(decays[index], with_lifetimes(bounds, lifetimes_at(search.trial)));
    });
    Quadratic sum{0, std::vector<double>(size), std::vector<double>(size * size)};
    for (const Quadratic& part : parts) {
      sum.cost += part.cost;
      std::ranges::transform(sum.negative_gradient, part.negative_gradient, sum.negative_gradient.begin(), std::plus());
      std::ranges::transform(sum.curvature, part.curvature, sum.curvature.begin(), std::plus());
    }
    for (size_t k = 0; k < size; ++k) sum.curvature[k * size + k] += bounds.tau_ns[k].fixed() ? kCertain : 1e-2;
    if (!(search.advance(std::move(sum)) > 0.01)) break;
  }
  return {{lifetimes_at(search.best), search.at_best.curvature}, 2 * search.at_best.cost};
}

PooledFit fit_with_lifetimes(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                             const JointLifetimes& lifetimes, const Blank& blank) {
  constexpr double kLongestStep = 0.02;
  const size_t size = lifetimes.tau_ns.size();
  PooledFit fit = fit_pooled(instrument, counts, with_lifetimes(bounds, lifetimes.tau_ns), blank);
  // Each row is one sigma in a direction that is independent of the others.
  const std::vector<double> directions = inverse_cholesky(lifetimes.information, size);
  for (size_t row = 0; fit.succeeded() && row < size; ++row) {
    const auto direction = std::span(directions).subspan(row * size, size);
    const double fraction = std::min(
        kLongestStep / std::abs(std::ranges::max(direction, {}, [](double part) { return std::abs(part); })), 1.0);
    std::vector<double> tau_ns = lifetimes.tau_ns;
    for (size_t k = 0; k < size; ++k) tau_ns[k] *= std::exp(fraction * direction[k]);
    const PooledFit moved = fit_pooled(instrument, counts, with_lifetimes(bounds, tau_ns), blank);
    for (const Output& output : fit.maps.outputs()) {
      const Quantity quantity = output.quantity;
      const double sigma =
          std::hypot(std::fmax(fit.sigma(quantity), 0), (moved.value(quantity) - fit.value(quantity)) / fraction);
      fit.maps.view().set(quantity, 0, static_cast<float>(fit.value(quantity)), static_cast<float>(sigma));
    }
  }
  return fit;
}

}  // namespace annflim
