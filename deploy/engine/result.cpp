#include "deploy/engine/result.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/engine/plan.h"

namespace annflim {

void MapTotals::add(const Maps& maps) {
  pixels += maps.pixels();
  for (const Output& output : maps.outputs()) {
    if (output.quantity != Quantity::kAmplitude) moments[output.quantity].add(Moments(maps.value(output.quantity)));
  }
  for (size_t index = 0; index < flagged.size(); ++index) {
    const auto add_bit = [&](uint32_t count, Status bits) { return count + (bits >> index & 1U); };
    flagged[index] += std::accumulate(maps.status().begin(), maps.status().end(), 0U, add_bit);
  }
}

Result Result::of(const Plan& plan, Maps maps, std::vector<double> decay, size_t pooled_pixels,
                  const PooledModel* model) {
  SupportedFit pooled = (model != nullptr ? *model : plan.pooled)
                            .fit(plan.instrument, decay, plan.blank.times(static_cast<double>(pooled_pixels)));
  for (const Quantity pattern : kPatterns) {
    const auto scaled = [&](double photons) { return static_cast<float>(photons * plan.per_map_pixel(pooled_pixels)); };
    pooled.fit.maps.view().set(pattern, 0, scaled(pooled.fit.value(pattern)), scaled(pooled.fit.sigma(pattern)));
  }
  if ((plan.pile_up_per_photon > 0 || plan.excess_noise != 1) && pooled_pixels > 0) {
    // Restored photons were never counted, and so lessen no noise.
    const auto factor = static_cast<float>(std::sqrt(
        plan.excess_noise * (1 + plan.pile_up_per_photon * pooled.fit.photons() / static_cast<double>(pooled_pixels))));
    for (float* sigma : pooled.fit.maps.view().sigma.items) {
      if (sigma != nullptr) *sigma *= factor;
    }
  }
  const PerQuantity<ErrorBudget> budget = error_budget(plan.instrument, pooled.fit);
  return {std::move(maps),          std::move(decay), pooled_pixels, std::move(pooled.fit),
          std::move(pooled.trials), pooled.supported, budget};
}

MapTotals Result::totals() const {
  if (stack) return stack->totals;
  MapTotals own;
  own.add(maps);
  return own;
}

}  // namespace annflim
