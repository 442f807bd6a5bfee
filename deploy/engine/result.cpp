#include "deploy/engine/result.h"

#include <algorithm>

#include "deploy/engine/plan.h"

namespace annflim {

void MapTotals::add(const Maps& maps) {
  pixels += maps.pixels();
  for (const Output& output : maps.outputs()) {
    if (output.quantity != Quantity::kAmplitude) moments[output.quantity].add(Moments(maps.value(output.quantity)));
  }
  for (const uint8_t bits : maps.status()) ++by_status[bits];
  for (size_t index = 0; index < by_reason.size(); ++index) {
    const uint8_t bit = reason::kBits[index].value;
    by_reason[index] += std::ranges::count_if(maps.reasons(), [&](uint8_t bits) { return (bits & bit) != 0; });
  }
}

Result Result::of(const Plan& plan, Maps maps, std::vector<double> decay, size_t pooled_pixels,
                  const PooledModel* model) {
  const Instrument instrument = plan.instrument.summing(static_cast<double>(pooled_pixels));
  SupportedFit pooled = (model != nullptr ? *model : plan.pooled).fit(instrument, decay);
  for (const Quantity pattern : kPatterns) {
    const auto scaled = [&](double photons) { return static_cast<float>(photons * plan.per_map_pixel(pooled_pixels)); };
    pooled.fit.maps.view().set(pattern, 0, scaled(pooled.fit.value(pattern)), scaled(pooled.fit.sigma(pattern)));
  }
  const PerQuantity<ErrorBudget> budget = error_budget(instrument, pooled.fit);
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
