#include "deploy/network/network_plan.h"

#include <algorithm>
#include <limits>

namespace annflim {
namespace {

Interval inside_of(const Ranges& ranges, Quantity quantity) {
  constexpr double kFar = std::numeric_limits<float>::max();
  if (quantity == Quantity::kAmplitude || ranges.of(quantity).fixed()) return {-kFar, kFar};
  const Interval range = ranges.of(quantity);
  // A fraction of 0 or 1 is physical, not a limit.
  if (describe(quantity).units != "ns")
    return {range.low > 0 ? range.at(0.01) : -kFar, range.high < 1 ? range.at(0.99) : kFar};
  return {std::min(range.at(0.01), 1.02 * range.low), range.at(0.99)};
}

OutputTable table_of(const NetworkOutput& output, Interval inside, size_t first_unit) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  return {static_cast<int>(first_unit + output.unit),
          output.sigma_unit ? static_cast<int>(first_unit + *output.sigma_unit) : -1,
          narrow(output.offset),
          narrow(output.scale),
          narrow(output.clip.low),
          narrow(output.clip.high),
          narrow(inside.low),
          narrow(inside.high),
          output.per_photon};
}

}  // namespace

NetworkPlan plan_of(const Model& model, const std::vector<Output>& wanted, double drift_ns,
                    const std::optional<Irf>& irf) {
  const Network& network = model.network;
  NetworkPlan plan{
      {network.input.transform, static_cast<float>(model.photons.low), static_cast<float>(model.photons.high),
       static_cast<float>(drift_ns / model.instrument.axis.bin_width_ns), model.ranges.components},
      network.input,
      network.trunk};
  plan.input.half_photons.resize(plan.input.size());
  if ((drift_ns != 0 || irf) && network.input.transform == InputTransform::kProjection)
    plan.input.projection = moved_projection(model, drift_ns, irf);

  PerQuantity<bool> needed;
  for (const Output& output : wanted) {
    needed[output.quantity] = true;
    plan.ends.derives_means |= network.find(output.quantity) == nullptr;
  }
  if (plan.ends.derives_means) needed[Quantity::kTau1] = needed[Quantity::kFraction2] = true;
  // What an output is clipped to must be there too, or asking for fewer maps would change them.
  needed[Quantity::kTau2] |= needed[Quantity::kTau1];
  needed[Quantity::kTau3] |= needed[Quantity::kTau2];
  needed[Quantity::kFraction1] |= needed[Quantity::kFraction2];

  for (size_t group = 0, first_unit = 0; group < network.groups.size(); ++group) {
    const auto is_needed = [&](const NetworkOutput& output) {
      return output.group == group && needed[output.quantity];
    };
    if (std::ranges::none_of(network.outputs, is_needed)) continue;
    for (const NetworkOutput& output : network.outputs) {
      if (output.group == group)
        plan.ends.outputs[output.quantity] = table_of(output, inside_of(model.ranges, output.quantity), first_unit);
    }
    first_unit += plan.groups.emplace_back(network.groups[group]).back().outputs();
  }
  return plan;
}

}  // namespace annflim
