#include "deploy/engine/pooled/pooled_values.h"

#include <algorithm>
#include <cmath>

#include "deploy/engine/derived/phasor_readings.h"

namespace annflim {
namespace {

using enum Quantity;

constexpr std::array kOfPhasor{kG, kS, kTauPhase, kTauModulation};

void add_phasor(const Plan& plan, const Result& fit, PooledValues& pooled) {
  const Maps maps = pooled_phasor(plan, fit);
  for (const Quantity quantity : kOfPhasor) {
    if (maps.has(quantity))
      pooled.values[quantity] = {maps.value(quantity)[0], maps.sigma(quantity).empty()
                                                              ? kNoValue
                                                              : maps.sigma(quantity)[0] * std::sqrt(plan.excess_noise)};
  }
  // A wrong shift turns the phasor, and a wrong background stretches it.
  const double omega_per_ns = plan.estimator->phasor_omega_per_ns.value_or(0);
  const double turn = omega_per_ns * plan.instrument.shift_sigma_ns;
  const double stretch = plan.background_sigma;
  const auto add = [&](Quantity quantity, double by_turn, double by_stretch) {
    ValueAndSigma& own = pooled.values[quantity];
    own.total_sigma = std::hypot(own.sigma, turn * by_turn, stretch * by_stretch);
  };
  add(kG, pooled.values[kS].value, pooled.values[kG].value);
  add(kS, pooled.values[kG].value, pooled.values[kS].value);
  const double phase = omega_per_ns * pooled.values[kTauPhase].value;
  const double modulation = omega_per_ns * pooled.values[kTauModulation].value;
  add(kTauPhase, (1 + phase * phase) / omega_per_ns, 0);
  add(kTauModulation, 0, (1 + modulation * modulation) / (omega_per_ns * modulation));
  // As in each pixel. One exponential would fit neither the phase nor the modulation of a mixture.
  if (plan.instrument.axis.has_phases() && fit.pooled.decay.components == 1)
    pooled.values[kTauMean] = pooled.values[kTau1] = pooled.values[kTauPhase];
}

/// `a` is the lower.
double correlation_of(const Plan& plan, const Result& fit, Quantity a, Quantity b) {
  const PooledFit& pooled = fit.pooled;
  if (is_count(a)) return 1;
  if (is_pattern(a)) {
    // After adaptive binning, patterns are fractions of the raw photons.
    const auto known = pooled.correlations.find({a, is_count(b) ? kPhotons : b});
    return known != pooled.correlations.end() && !plan.pixels.bins_adaptively ? known->second : kNoValue;
  }
  if (a == kAmplitude || b == kAmplitude) return kNoValue;
  // Under Poisson noise, a decay's shape does not depend on its sum.
  if (is_count(b)) return 0;
  if (b == kFretEfficiency && !plan.trajectory) return a == kTauMean ? -1 : -correlation_of(plan, fit, kTauMean, a);
  if (!pooled.succeeded() || !pooled.maps.has(a) || !pooled.maps.has(b) || is_pattern(b)) return kNoValue;
  return correlation(plan.instrument, pooled, a, b);
}

}  // namespace

std::vector<Quantity> pooled_quantities(const Plan& plan) {
  std::vector<Quantity> quantities = plan.pooled.patterns ? std::vector<Quantity>() : plan.pooled.bounds.estimates();
  for (const Output& output : plan.outputs) {
    const Quantity quantity = output.quantity;
    if (plan.pooled.patterns
            ? output.has_sigma
            : quantity == kFretEfficiency || std::ranges::count(kOfPhasor, quantity) > 0 ||
                  std::ranges::count(kOfAnisotropy, quantity) > 0 || std::ranges::count(kPhotonFractions, quantity) > 0)
      quantities.push_back(quantity);
  }
  return quantities;
}

PooledValues pooled_values(const Plan& plan, const Result& fit, std::span<const DerivedSetting> expressions) {
  PooledValues pooled;
  for (const Output& output : fit.pooled.maps.outputs()) {
    const Quantity quantity = output.quantity;
    pooled.values[quantity] = {fit.pooled.value(quantity), fit.pooled.sigma(quantity), fit.budget[quantity].total()};
  }
  for (const DerivedMap* map : plan.derived) {
    if (map->of_pooled_fit != nullptr) pooled.values[map->quantity] = map->of_pooled_fit(plan, fit);
  }
  if (plan.estimator->phasor_omega_per_ns) add_phasor(plan, fit, pooled);
  const double fraction = plan.per_map_pixel(fit.pooled_pixels);
  const double noise = fraction * std::sqrt(fit.pooled.photons());
  pooled.values[kPhotons] = pooled.values[kRawPhotons] = {fraction * fit.pooled.photons(), noise, noise};

  for (const DerivedSetting& expression : expressions) {
    for (const Operand& a : expression.operands) {
      for (const Operand& b : expression.operands) {
        const std::pair pair(a.quantity, b.quantity);
        if (a.quantity < b.quantity && !pooled.correlations.contains(pair))
          pooled.correlations[pair] = correlation_of(plan, fit, a.quantity, b.quantity);
      }
    }
  }
  return pooled;
}

}  // namespace annflim
