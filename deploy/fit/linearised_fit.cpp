#include "deploy/fit/linearised_fit.h"

#include <algorithm>
#include <cmath>

namespace annflim {
namespace {

constexpr double kStep = 1e-5;

}  // namespace

LinearisedFit::LinearisedFit(const Instrument& instrument, const PooledFit& fit)
    : instrument_(instrument), fit_(fit), response_(instrument.response()) {
  const DecayModel model(instrument);
  const size_t bins = model.bins();
  shape_ = model.shape(fit.decay);
  // A bin in which the fit expects nothing would otherwise outweigh all others.
  const double least = std::min(0.1, 0.01 * fit.photons() / static_cast<double>(bins));
  for (const double expected : response_(fit.expected)) weights_.push_back(1 / (expected + least));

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
  for (const double fraction : shape_) jacobian_.push_back(fit.decay_photons * fraction);
  from_bounds.push_back(1e-9);

  jacobian_ = response_(jacobian_);
  information_ = weighted_products(jacobian_, weights_, jacobian_);
  for (size_t k = 0; k < from_bounds.size(); ++k) information_[k * from_bounds.size() + k] += from_bounds[k];
}

std::vector<double> LinearisedFit::influence_of(std::span<const double> gradient) const {
  std::vector<double> of_rows = product(jacobian_, weights_.size(), solve_positive(information_, gradient));
  std::ranges::transform(of_rows, weights_, of_rows.begin(), std::multiplies());
  return of_rows;
}

std::vector<double> LinearisedFit::influence(Quantity quantity) const {
  std::vector<double> gradient(moved_.size() + 1);
  for (size_t k = 0; k < moved_.size(); ++k)
    gradient[k] = (moved_[k].value(quantity) - fit_.decay.value(quantity)) / kStep;
  return response_.transposed(influence_of(gradient));
}

std::vector<double> LinearisedFit::change_with(const Instrument& other) const {
  std::vector<double> change = DecayModel(other).shape(fit_.decay);
  for (size_t bin = 0; bin < change.size(); ++bin) change[bin] = fit_.decay_photons * (change[bin] - shape_[bin]);
  return change;
}

std::vector<double> LinearisedFit::score_weights(std::span<const double> change) const {
  std::vector<double> of_rows = response_(change);
  const std::vector<double> absorbed = influence_of(weighted_products(jacobian_, weights_, of_rows));
  for (size_t row = 0; row < of_rows.size(); ++row) of_rows[row] = weights_[row] * of_rows[row] - absorbed[row];
  return response_.transposed(of_rows);
}

LinearisedFit::Shift LinearisedFit::shift() const {
  const double step_ns = instrument_.pulse_width_ns() / 100;
  Shift shift{change_with(instrument_.shifted_by(step_ns))};
  for (double& change : shift.counts_per_ns) change /= step_ns;
  shift.influence = score_weights(shift.counts_per_ns);
  shift.information = std::max(dot(shift.influence, shift.counts_per_ns), 1e-12);
  for (double& value : shift.influence) value /= shift.information;
  return shift;
}

}  // namespace annflim
