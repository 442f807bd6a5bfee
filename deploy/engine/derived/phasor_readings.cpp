#include "deploy/engine/derived/phasor_readings.h"

#include <algorithm>

#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

using enum Quantity;

struct Reading : PhasorReading {
  Phasor point;
  double sigma;
  bool is_off;
};

Reading reading_at(Quantity quantity, const Plan& plan, const Maps& maps, size_t pixel) {
  const Phasor point{maps.value(kG)[pixel], maps.value(kS)[pixel]};
  const Phasor sigma{maps.sigma(kG)[pixel], maps.sigma(kS)[pixel]};
  const double correlation = std::clamp(maps.value(kGsCorrelation)[pixel], -1.0F, 1.0F);
  const PhasorCovariance noise{sigma.g * sigma.g, correlation * sigma.g * sigma.s, sigma.s * sigma.s};
  PhasorReading read{kNoValue, {kNoValue, kNoValue}, {}};
  if (std::isnan(point.g)) return {read, point, kNoValue, false};
  if (quantity == kFretEfficiency && plan.trajectory) read = plan.trajectory->efficiency(point);
  if (quantity != kFretEfficiency && plan.fractions)
    read = plan.fractions->fraction(static_cast<size_t>(quantity) - static_cast<size_t>(kShare1), point);
  const double miss = read.miss.length();
  const bool is_off = miss > threshold::kPhasorDistance + 3 * std::sqrt(noise.variance_along(read.miss)) / miss;
  return {read, point, std::sqrt(noise.variance_along(read.gradient)), is_off};
}

}  // namespace

bool is_read_off_phasor(Quantity quantity, const MethodSettings& settings) {
  if (quantity == kFretEfficiency) return settings.follows_trajectory;
  return std::ranges::find(kPhotonFractions, quantity) - kPhotonFractions.begin() <
         std::ssize(settings.phasor_components);
}

void plan_phasor_readings(const MethodSettings& settings, Plan& plan, Log& log) {
  const double omega_per_ns = plan.estimator->phasor_omega_per_ns.value_or(0);
  if (!settings.phasor_components.empty()) plan.fractions.emplace(settings.phasor_components, omega_per_ns);
  if (!settings.follows_trajectory) return;
  const FretTrajectory& trajectory =
      plan.trajectory.emplace(plan.donor.value_or(Donor()).mean_ns, settings.trajectory, omega_per_ns);
  if (trajectory.most_efficiency() < 0.95)
    log.note("the trajectory turns back at an efficiency of {:.2f}, and any higher one reads too low (--fraction1)",
             trajectory.most_efficiency());
}

void read_off_phasor(Quantity quantity, const Plan& plan, const Maps& maps, ThreadPool& pool) {
  pool.parallel_for(maps.height(), [&](size_t row, size_t /*worker*/) {
    for (size_t pixel = row * maps.width(); pixel < (row + 1) * maps.width(); ++pixel) {
      const Reading reading = reading_at(quantity, plan, maps, pixel);
      maps.view().set(quantity, pixel, static_cast<float>(reading.value), static_cast<float>(reading.sigma));
      if (reading.is_off) maps.view().status[pixel] |= status::kAtLimit;
    }
  });
}

Maps pooled_phasor(const Plan& plan, const Result& fit) {
  const std::vector<float> sum(fit.decay.begin(), fit.decay.end());
  Buffer prepared;
  ThreadPool caller_only(1);
  const auto summed = [&](size_t /*histogram*/) { return static_cast<double>(fit.pooled_pixels); };
  Maps maps = fit_all(plan.estimator->per_pixel(), plan.instrument.window,
                      plan.preparation.apply(CountsView::of(sum, sum.size()), summed, prepared), caller_only);
  plan.preparation.correct_maps(maps.view(), 1, summed);
  return maps;
}

ValueAndSigma read_off_pooled_phasor(Quantity quantity, const Plan& plan, const Result& fit) {
  const Reading reading = reading_at(quantity, plan, pooled_phasor(plan, fit), 0);
  const double turn = plan.estimator->phasor_omega_per_ns.value_or(0) * plan.instrument.shift_sigma_ns;
  return {reading.value, reading.sigma,
          std::hypot(reading.sigma, turn * reading.point.cross(reading.gradient),
                     plan.background_sigma * reading.point.dot(reading.gradient))};
}

void check_readings(const Plan& plan, const Result& fit, Log& log) {
  if (!plan.fractions && !plan.trajectory) return;
  const Maps pooled = pooled_phasor(plan, fit);
  if (const Reading fractions = reading_at(kShare1, plan, pooled, 0); fractions.is_off)
    log.diagnose("phasor_off_model", fractions.miss.length(), "from any mixture of the components", "fractions",
                 "--phasor-components");
  if (const Reading fret = reading_at(kFretEfficiency, plan, pooled, 0); fret.is_off)
    log.diagnose("phasor_off_model", fret.miss.length(), "off the trajectory", "efficiencies",
                 "--fraction1, --autofluorescence, --donor-tau");
}

}  // namespace annflim
