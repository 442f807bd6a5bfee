#include "deploy/fit/linearised_fit.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace annflim {
namespace {

constexpr double kStep = 1e-5;

auto as_matrix(const std::vector<double>& values, size_t rows) {
  return Eigen::MatrixXd::Map(values.data(), static_cast<Eigen::Index>(rows),
                              static_cast<Eigen::Index>(values.size() / rows));
}

std::vector<double> as_vector(const Eigen::MatrixXd& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

LinearisedFit::LinearisedFit(const Instrument& instrument, const PooledFit& fit) : instrument_(instrument), fit_(fit) {
  const DecayModel model(instrument);
  const size_t bins = model.bins();
  shape_ = model.shape(fit.decay);
  // A bin in which the fit expects nothing would otherwise outweigh all others.
  const double least = std::min(0.1, 0.01 * fit.photons() / static_cast<double>(bins));
  for (size_t bin = 0; bin < bins; ++bin)
    weights_.push_back(instrument.is_excluded(instrument.window.begin + bin) ? 0 : 1 / (fit.expected[bin] + least));

  // As in the fitter, the bounds count as information.
  std::vector<double> from_bounds;
  for (const Quantity quantity : fit.bounds.parameters()) {
    const Interval range = fit.bounds.of(quantity);
    if (range.fixed()) continue;
    const double value = fit.decay.value(quantity);
    const bool is_lifetime = describe(quantity).units == "ns";
    DecayParameters& moved = moved_.emplace_back(fit.decay);
    moved.set(quantity, value + kStep * (is_lifetime ? value : value > 0.5 ? -1 : 1));
    from_bounds.push_back(4 / std::pow(is_lifetime ? std::log(range.high / range.low) : range.span(), 2));
    std::ranges::transform(model.shape(moved), shape_, std::back_inserter(jacobian_),
                           [&](double after, double before) { return fit.decay_photons * (after - before) / kStep; });
  }
  for (const double share : shape_) jacobian_.push_back(fit.decay_photons * share);
  from_bounds.push_back(1e-9);

  const auto jacobian = as_matrix(jacobian_, bins);
  Eigen::MatrixXd information = jacobian.transpose() * as_matrix(weights_, bins).col(0).asDiagonal() * jacobian;
  information.diagonal() += as_matrix(from_bounds, from_bounds.size());
  covariance_ = as_vector(information.ldlt().solve(Eigen::MatrixXd::Identity(jacobian.cols(), jacobian.cols())));
}

std::vector<double> LinearisedFit::influence_of(std::span<const double> gradient) const {
  const size_t bins = shape_.size();
  const Eigen::VectorXd step =
      as_matrix(covariance_, gradient.size()) * Eigen::VectorXd::Map(gradient.data(), std::ssize(gradient));
  return as_vector((as_matrix(jacobian_, bins) * step).cwiseProduct(as_matrix(weights_, bins)));
}

std::vector<double> LinearisedFit::influence(Quantity quantity) const {
  std::vector<double> gradient(moved_.size() + 1);
  for (size_t k = 0; k < moved_.size(); ++k)
    gradient[k] = (moved_[k].value(quantity) - fit_.decay.value(quantity)) / kStep;
  return influence_of(gradient);
}

std::vector<double> LinearisedFit::change_with(const Instrument& other) const {
  std::vector<double> change = DecayModel(other).shape(fit_.decay);
  for (size_t bin = 0; bin < change.size(); ++bin) change[bin] = fit_.decay_photons * (change[bin] - shape_[bin]);
  return change;
}

LinearisedFit::Shift LinearisedFit::shift() const {
  const size_t bins = shape_.size();
  const double step_ns = instrument_.irf.value_or(Irf()).fwhm_ns() / 100;
  Shift shift{change_with(instrument_.shifted_by(step_ns))};
  for (size_t bin = 0; bin < bins; ++bin)
    shift.influence.push_back(weights_[bin] * (shift.counts_per_ns[bin] /= step_ns));
  // Only the part of that change which the other parameters cannot make tells of the shift.
  const std::vector<double> absorbed =
      influence_of(as_vector(as_matrix(jacobian_, bins).transpose() * as_matrix(shift.influence, bins)));
  std::ranges::transform(shift.influence, absorbed, shift.influence.begin(), std::minus());
  shift.information = std::max(dot(shift.influence, shift.counts_per_ns), 1e-12);
  for (double& value : shift.influence) value /= shift.information;
  return shift;
}

}  // namespace annflim
