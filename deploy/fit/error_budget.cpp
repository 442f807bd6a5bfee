#include "deploy/fit/error_budget.h"

#include <algorithm>
#include <cmath>

#include "deploy/fit/linearised_fit.h"
#include "deploy/fit/shape_doubt.h"

namespace annflim {
namespace {

/// The change in the expected counts from one sigma more in each stretch of the IRF. The stretches are narrow at the
/// peak and grow away from it, since the decay smooths what lies far out.
std::vector<std::vector<double>> changes_with_irf_noise(const Instrument& instrument, const Irf& irf,
                                                        const LinearisedFit& linear) {
  constexpr double kStep = 1e-3;
  const IrfNoise noise = instrument.irf_noise;
  const double peak_ns = irf.peak_ns();
  const double least_ns = (instrument.axis.gates ? irf.bin_width_ns : irf.fwhm_ns() / 5);
  std::vector<std::vector<double>> changes;
  Instrument noisy = instrument;
  for (size_t begin = 0, end = 0; noise.count_size > 0 && begin < irf.counts.size(); begin = end) {
    const double from_peak_ns = std::abs(irf.start_ns + static_cast<double>(begin) * irf.bin_width_ns - peak_ns);
    const auto bins = static_cast<size_t>(
        std::max(least_ns, instrument.axis.gates ? irf.time_ns().span() / 48 : from_peak_ns / 5) / irf.bin_width_ns);
    end = std::min(begin + std::max<size_t>(bins, 1), irf.counts.size());
    double counts = 0;
    double variance = 0;
    for (size_t bin = begin; bin < end; ++bin) {
      counts += irf.counts[bin];
      variance += irf.counts[bin] > 0 ? noise.count_size * (irf.counts[bin] + noise.floor) : 0;
    }
    if (counts == 0) continue;
    Irf& moved = noisy.irf.emplace(irf);
    for (size_t bin = begin; bin < end; ++bin) moved.counts[bin] *= 1 + kStep;
    for (double& change : changes.emplace_back(linear.change_with(noisy)))
      change *= std::sqrt(variance) / (kStep * counts);
  }
  return changes;
}

/// The quantity of the fitted decay that a map shows, where the maps have more components than that.
Quantity fitted_quantity(Quantity quantity, const PooledFit& fit) {
  const auto is_mapped = [&](Quantity lifetime) { return fit.maps.has(lifetime); };
  const int dropped = static_cast<int>(std::ranges::count_if(kLifetimes, is_mapped)) - fit.decay.components;
  for (int k = 0; k < kMaxComponents; ++k) {
    if (quantity == lifetime_of(k)) return lifetime_of(std::max(k - dropped, 0));
    if (k + 1 < kMaxComponents && quantity == fraction_of(k))
      return k < dropped ? Quantity::kAmplitude : fraction_of(k - dropped);
  }
  return quantity;
}

}  // namespace

std::array<ErrorBudget::Part, 5> ErrorBudget::parts() const {
  return {{{"photons", "photon noise", photons},
           {"shift", "the shift", shift},
           {"irf", "the IRF's noise", irf},
           {"irf_shape", "the IRF's shape", irf_shape},
           {"blank", "the blank's noise", blank}}};
}

ErrorBudget::Part ErrorBudget::largest() const { return std::ranges::max(parts(), {}, &Part::sigma); }

double ErrorBudget::total() const { return std::hypot(std::hypot(photons, shift, irf_shape), irf, blank); }

PerQuantity<ErrorBudget> error_budget(const Instrument& instrument, const PooledFit& fit) {
  PerQuantity<ErrorBudget> budgets;
  for (const Output& output : fit.maps.outputs()) budgets[output.quantity].photons = fit.sigma(output.quantity);
  if (!fit.succeeded() || !fit.maps.has(Quantity::kTauMean)) return budgets;
  const LinearisedFit linear(instrument, fit);
  const bool is_shift_fitted = instrument.irf && instrument.shift_sigma_ns > 0;
  const LinearisedFit::Shift shift = is_shift_fitted ? linear.shift() : LinearisedFit::Shift();
  const auto irf_changes =
      instrument.irf ? changes_with_irf_noise(instrument, *instrument.irf, linear) : std::vector<std::vector<double>>();

  const std::optional<ShapeDoubt> doubt = instrument.irf && instrument.irf_shape_doubt > 0 && !fit.counts.empty()
                                              ? std::optional(ShapeDoubt(instrument, fit, linear, shift))
                                              : std::nullopt;
  for (const Output& output : fit.maps.outputs()) {
    const Quantity quantity = fitted_quantity(output.quantity, fit);
    if (quantity == Quantity::kAmplitude) continue;
    ErrorBudget& budget = budgets[output.quantity];
    const std::vector<double> influence = linear.influence(quantity);
    const double per_ns = is_shift_fitted ? dot(influence, shift.counts_per_ns) : 0;
    budget.shift = std::abs(per_ns) * instrument.shift_sigma_ns;
    if (doubt) budget.irf_shape = doubt->sigma_of(influence);
    for (const std::vector<double>& change : irf_changes) {
      const double taken_up = is_shift_fitted ? per_ns * dot(shift.influence, change) : 0;
      budget.irf = std::hypot(budget.irf, dot(influence, change) - taken_up);
    }
    for (size_t bin = 0; bin < fit.blank.counts.size(); ++bin)
      budget.blank = std::hypot(budget.blank, influence[bin] * std::sqrt(fit.blank.count_size * fit.blank.counts[bin]));
  }
  return budgets;
}

double correlation(const Instrument& instrument, const PooledFit& fit, Quantity a, Quantity b) {
  const LinearisedFit linear(instrument, fit);
  const auto noise_in = [&](Quantity quantity) {
    const Quantity fitted = fitted_quantity(quantity, fit);
    std::vector<double> noise =
        fitted == Quantity::kAmplitude ? std::vector<double>(fit.expected.size()) : linear.influence(fitted);
    for (size_t bin = 0; bin < noise.size(); ++bin) noise[bin] *= std::sqrt(fit.expected[bin]);
    return noise;
  };
  const std::vector<double> of_a = noise_in(a);
  const std::vector<double> of_b = noise_in(b);
  const double scale = std::sqrt(dot(of_a, of_a) * dot(of_b, of_b));
  return scale > 0 ? dot(of_a, of_b) / scale : 0;
}

}  // namespace annflim
