#include "deploy/fit/joint_fit.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/fit/dense_algebra.h"

namespace annflim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostSteps = 50;
constexpr double kDifferenceStep = 1e-5;
/// Of a lifetime that is given.
constexpr double kCertain = 1e14;

Ranges with_lifetimes(Ranges bounds, std::vector<double> tau_ns) {
  std::ranges::sort(tau_ns);
  for (size_t k = 0; k < tau_ns.size(); ++k) bounds.tau_ns[k] = {tau_ns[k], tau_ns[k]};
  return bounds;
}

/// Half of the deviance near some lifetimes, as a function of their logarithms.
struct Profile {
  double deviance = 0;
  VectorXd descent;
  MatrixXd information;

  explicit Profile(Index components)
      : descent(VectorXd::Zero(components)), information(MatrixXd::Zero(components, components)) {}
};

Profile profile_of(const MeasuredDecay& measured, const Ranges& bounds) {
  const Instrument& instrument = measured.instrument;
  const Index lifetimes = bounds.components;
  Profile profile(lifetimes);
  const PooledFit fit = fit_pooled(instrument, measured.counts, bounds);
  if (!fit.succeeded()) return profile;
  const std::span<const double> counts = in_window(measured.counts, instrument);
  profile.deviance = poisson_deviance(instrument, counts, fit.expected);

  // The Jacobian of the weighted residuals: the lifetimes, the brightness, and the other parameters within their
  // bounds.
  const DecayModel model(instrument);
  const auto bins = static_cast<Index>(counts.size());
  const auto shape_of = [&](const DecayParameters& decay) {
    return VectorXd(VectorXd::Map(model.shape(decay).data(), bins));
  };
  const VectorXd shape = shape_of(fit.decay);
  std::vector<VectorXd> columns;
  const auto add_column = [&](Quantity quantity, double scale) {
    DecayParameters moved = fit.decay;
    moved.set(quantity, moved.value(quantity) + scale * kDifferenceStep);
    columns.emplace_back((shape_of(moved) - shape) * fit.decay_photons / kDifferenceStep);
  };
  for (int k = 0; k < lifetimes; ++k) add_column(lifetime_of(k), fit.decay.tau_ns[k]);
  columns.emplace_back(shape * fit.decay_photons);
  for (const Quantity quantity : bounds.parameters()) {
    const Interval range = bounds.of(quantity);
    if (fit.decay.value(quantity) > range.low + kDifferenceStep &&
        fit.decay.value(quantity) < range.high - kDifferenceStep)
      add_column(quantity, 1);
  }
  const auto size = static_cast<Index>(columns.size());
  MatrixXd normal = 1e-6 * MatrixXd::Identity(size, size);
  VectorXd descent = VectorXd::Zero(size);
  for (Index bin = 0; bin < bins; ++bin) {
    if (instrument.is_excluded(instrument.window.begin + bin) || !(fit.expected[bin] > 0)) continue;
    for (Index row = 0; row < size; ++row) {
      const double weighted = columns[row][bin] / fit.expected[bin];
      descent[row] += weighted * (counts[bin] - fit.expected[bin]);
      for (Index column = 0; column < size; ++column) normal(row, column) += weighted * columns[column][bin];
    }
  }
  // Eliminates the others (Schur complement).
  const Index others = size - lifetimes;
  const MatrixXd followers =
      normal.bottomRightCorner(others, others).llt().solve(normal.bottomLeftCorner(others, lifetimes));
  profile.information =
      normal.topLeftCorner(lifetimes, lifetimes) - normal.topRightCorner(lifetimes, others).lazyProduct(followers);
  profile.descent = descent.head(lifetimes) - followers.transpose().lazyProduct(descent.tail(others));
  return profile;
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
  const PooledFit fit = fit_pooled(decays[0].instrument.summing(alike), sum, bounds);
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
  const Index size = bounds.components;
  const auto profile_at = [&](const std::vector<double>& tau_ns) {
    std::vector<Profile> parts(decays.size(), Profile(size));
    threads.parallel_for(decays.size(), [&](size_t index, size_t /*worker*/) {
      parts[index] = profile_of(decays[index], with_lifetimes(bounds, tau_ns));
    });
    Profile sum(size);
    for (const Profile& part : parts) {
      sum.deviance += part.deviance;
      sum.descent += part.descent;
      sum.information += part.information;
    }
    for (Index k = 0; k < size; ++k) sum.information(k, k) += bounds.tau_ns[k].fixed() ? kCertain : 1e-2;
    return sum;
  };

  std::vector<double> tau_ns = starting_lifetimes(decays, bounds);
  Profile best = profile_at(tau_ns);
  double damping = 1e-4;
  for (int step = 0; step < kMostSteps; ++step) {
    MatrixXd damped = best.information;
    for (Index k = 0; k < size; ++k) {
      const bool is_bound_active =
          best.descent[k] < 0 ? tau_ns[k] <= bounds.tau_ns[k].low : tau_ns[k] >= bounds.tau_ns[k].high;
      damped(k, k) = is_bound_active ? kCertain : damped(k, k) * (1 + damping);
    }
    const VectorXd change = damped.llt().solve(best.descent);
    if (!(change.dot(best.descent) > 0.01)) break;
    std::vector<double> trial = tau_ns;
    for (Index k = 0; k < size; ++k)
      trial[k] = bounds.tau_ns[k].clamp(trial[k] * std::exp(std::clamp(change[k], -0.5, 0.5)));
    std::ranges::sort(trial);
    Profile there = profile_at(trial);
    const bool is_better = there.deviance < best.deviance;
    damping = is_better ? damping / 5 : std::max(10 * damping, 0.01);
    if (!is_better) continue;
    tau_ns = trial;
    best = std::move(there);
  }
  return {{tau_ns, {best.information.data(), best.information.data() + size * size}}, best.deviance};
}

PooledFit fit_with_lifetimes(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                             const JointLifetimes& lifetimes) {
  constexpr double kLongestStep = 0.02;
  const size_t size = lifetimes.tau_ns.size();
  PooledFit fit = fit_pooled(instrument, counts, with_lifetimes(bounds, lifetimes.tau_ns));
  // Each row is one sigma in a direction that is independent of the others.
  const std::vector<double> directions = inverse_cholesky(lifetimes.information, size);
  for (size_t row = 0; fit.succeeded() && row < size; ++row) {
    const auto direction = std::span(directions).subspan(row * size, size);
    const double share = std::min(
        kLongestStep / std::abs(std::ranges::max(direction, {}, [](double part) { return std::abs(part); })), 1.0);
    std::vector<double> tau_ns = lifetimes.tau_ns;
    for (size_t k = 0; k < size; ++k) tau_ns[k] *= std::exp(share * direction[k]);
    const PooledFit moved = fit_pooled(instrument, counts, with_lifetimes(bounds, tau_ns));
    for (const Output& output : fit.maps.outputs()) {
      const Quantity quantity = output.quantity;
      const double sigma =
          std::hypot(std::fmax(fit.sigma(quantity), 0), (moved.value(quantity) - fit.value(quantity)) / share);
      fit.maps.view().set(quantity, 0, static_cast<float>(fit.value(quantity)), static_cast<float>(sigma));
    }
  }
  return fit;
}

}  // namespace annflim
