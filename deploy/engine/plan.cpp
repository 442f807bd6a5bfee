#include "deploy/engine/plan.h"

#include <algorithm>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/derived/phasor_readings.h"

namespace annflim {
namespace {

/// Keeps the first of several lifetimes from sinking to where noise alone would give it most of the amplitude.
double shortest_of_several_ns(const Instrument& instrument, const SupportedFit& support) {
  const double resolved_ns = scatter_lifetime_ns(instrument) / 2;
  return support.supported > 1 ? std::min(resolved_ns, support.fit.decay.tau_ns[0] / 2.5) : resolved_ns;
}

/// Narrows the plan to what the whole decay supports, and returns the rule for single pixels.
std::optional<PixelLrt> follow_support(const PlanInputs& inputs, Plan& plan, Log& log) {
  const Request& request = inputs.request;
  const Method::Drops drops = inputs.method.drops;
  const SupportedFit* support = inputs.support != nullptr && inputs.support->fit.succeeded() ? inputs.support : nullptr;
  std::optional<PixelLrt> rule;
  if (request.method.maps_fret() && drops == Method::Drops::kEachPixel && plan.bounds.components > 1) {
    log.note("a pixel gets one lifetime unless its data support more, so that a pure donor shows no FRET");
    rule.emplace();
  }
  if (support == nullptr) return rule;
  const PooledFit& fit = support->fit;
  plan.pooled.rules.usual_lrt_per_photon = plan.pooled.for_parts_of(fit, support->trials).rules.usual_lrt_per_photon;
  if (request.ranges.chooses_components) {
    plan.evidence = support->trials;
    plan.pooled.bounds = with_components(
        plan.pooled.bounds, std::clamp(support->supported, std::min(2, plan.pooled.bounds.components), kMaxComponents));
    plan.pooled.bounds.scatter = fit.bounds.scatter;
    if (inputs.method.usual_components > 1)
      plan.bounds = with_components(plan.bounds, drops == Method::Drops::kNothing ? 2 : support->supported);
  }
  if (drops == Method::Drops::kNothing) return rule;
  if ((inputs.method.models_blank || inputs.solved) && plan.bounds.scatter.high == 0 && fit.decay.scatter > 0) {
    plan.bounds.scatter = {fit.decay.scatter, fit.decay.scatter};
    log.note("{:.2g}% of each pixel's photons are taken to have the IRF's shape, as in the pooled decay (--scatter)",
             100 * fit.decay.scatter);
  }
  if (plan.bounds.components == 1) return rule;
  if (drops == Method::Drops::kWholeImage) {
    if (support->supported < plan.bounds.components) plan.estimated_components = support->supported;
    // A network's bright pixels are fitted one by one.
    if (plan.estimated_components > 0 || !inputs.solved) return rule;
  }

  const double shortest_ns = shortest_of_several_ns(plan.instrument, *support);
  const auto lrt_per_photon = static_cast<float>(support->lrt_per_photon);
  if (support->supported == 1) {
    // A pixel must gain clearly more than what made the pooled decay drop its component.
    rule = {.critical_value = kCriticalValue,
            .critical_per_photon = std::max<float>(3 * lrt_per_photon, kFlawResidual * kFlawResidual)};
  } else if (!rule) {
    rule = {.usual_lrt_per_photon = lrt_per_photon};
  }
  if (request.ranges.given[Quantity::kTau1]) return rule;
  rule->scatter_ns = static_cast<float>(2 * shortest_ns);
  rule->shortest_single_ns = plan.bounds.tau_ns[0].low;
  plan.bounds.tau_ns[0].low = plan.bounds.tau_ns[0].clamp(shortest_ns);
  plan.bounds.validate();
  return rule;
}

Ranges bounds_of_pixels(const PlanInputs& inputs, const PooledModel& pooled) {
  const RangeSettings& ranges = inputs.request.ranges;
  if (inputs.method.network != Method::Network::kNone && !inputs.solved) return ranges.over(inputs.model->ranges);
  if (inputs.method.usual_components > 1) return pooled.bounds;
  return ranges.over(widest_bounds(inputs.instrument, ranges.components_or(1)));
}

void note_choices(const PlanInputs& inputs, Plan& plan, Log& log) {
  if (inputs.solved) {
    log.note("the network is solved for these data, with {} component{} (--method, --components)",
             inputs.solved->ranges.components, inputs.solved->ranges.components == 1 ? "" : "s");
  } else if (inputs.method.network != Method::Network::kNone) {
    plan.title += " " + to_utf8(utf8_path(inputs.model->name).filename());
  } else if (inputs.model) {
    log.note(
        "the pooled decay is fitted by maximum likelihood with the model's instrument: it is too bright for a network");
  } else if (const std::string flags = as_flags(plan.bounds, inputs.request.ranges);
             !flags.empty() && !inputs.patterns && !plan.pooled.joint) {
    log.note("{} component{} (--components), bounded by what the instrument resolves ({})", plan.bounds.components,
             plan.bounds.components == 1 ? "" : "s", flags);
  }
}

CountPreparation preparation_for(const Plan& plan, const Model* network, const TypicalDecay* typical) {
  const Method& method = *plan.method;
  CountPreparation preparation(plan.instrument.window, plan.blank, method.models_blank ? plan.summed_pixels : 0);
  if (method.network == Method::Network::kGivesEstimates)
    preparation.predict_missing_bins(plan.instrument, network->ranges, network->photons.high);
  if (typical != nullptr && typical->dark_counts > 0) preparation.subtract_dark_counts(typical->dark_counts);
  if (!method.models_blank && !preparation.is_empty())
    preparation.measure_noise(plan.estimator->per_pixel(), DecayModel(plan.instrument).shape(typical->decay));
  return preparation;
}

/// With sigmas where the estimator has any, and without a map of scattered light that was not asked for.
std::vector<Output> outputs_of(const Plan& plan, const RangeSettings& ranges) {
  std::vector<Output> outputs = plan.estimator->outputs();
  if (plan.estimated_components > 0) {
    const bool has_sigma = outputs.front().has_sigma;
    outputs.clear();
    for (const Quantity quantity : plan.bounds.estimates()) outputs.push_back({quantity, has_sigma});
  }
  if (!plan.model && !ranges.given[Quantity::kScatter])
    std::erase_if(outputs, [](Output output) { return output.quantity == Quantity::kScatter; });
  return outputs;
}

}  // namespace

Plan make_plan(const PlanInputs& inputs, Log& log) {
  const Method& method = inputs.method;
  if (method.irf == Method::Irf::kNeeded && !inputs.instrument.irf)
    bad_call("{} needs the instrument's response: give --irf FILE", method.name);
  require_suited(method, inputs.instrument);
  const PooledModel pooled =
      pooled_model(inputs.request, method, inputs.instrument, inputs.model.get(), inputs.components);
  Plan plan{.method = &method,
            .title = std::string(method.title),
            .model = inputs.model,
            .instrument = inputs.instrument,
            .blank = inputs.blank,
            .bounds = bounds_of_pixels(inputs, pooled),
            .pooled = pooled,
            .pixels = inputs.request.pixels,
            .donor = inputs.donor,
            .summed_pixels = inputs.summed_pixels,
            .pile_up_per_photon = inputs.pile_up_per_photon,
            .excess_noise = inputs.excess_noise,
            .pair = inputs.pair};
  plan.pooled.patterns = inputs.patterns;
  plan.pooled.allow_scatter(inputs.scatter);
  if (inputs.typical != nullptr) plan.background_sigma = inputs.typical->background_sigma;
  const std::optional<PixelLrt> support = follow_support(inputs, plan, log);
  note_choices(inputs, plan, log);

  const Blank modelled = method.models_blank ? plan.blank.times(inputs.summed_pixels) : Blank();
  if (!plan.pixels.pool) plan.pixels.min_photons += std::reduce(modelled.counts.begin(), modelled.counts.end());
  const Ranges bounds =
      plan.estimated_components > 0 ? with_components(plan.bounds, plan.estimated_components) : plan.bounds;
  const Model* network = inputs.solved                              ? inputs.solved.get()
                         : method.network != Method::Network::kNone ? inputs.model.get()
                                                                    : nullptr;
  plan.estimator =
      method.make({plan.instrument, modelled, bounds, inputs.request, inputs.typical, network, log, support,
                   inputs.has_bright_pixels && plan.blank.is_empty() && plan.instrument.excluded.empty(),
                   inputs.patterns ? &*inputs.patterns : nullptr});
  plan.preparation = preparation_for(plan, network, inputs.typical);
  plan.outputs = outputs_of(plan, inputs.request.ranges);
  plan_phasor_readings(inputs.request.method, plan, log);
  for (const DerivedMap& map : derived_maps()) {
    if (!map.is_asked_for(inputs.request)) continue;
    plan.derived.push_back(&map);
    plan.outputs.push_back({map.quantity, map.has_sigma(plan)});
  }
  if (plan.pixels.bins_adaptively && !plan.pixels.pool)
    plan.outputs.insert(plan.outputs.end(), {{Quantity::kEffectiveRadius}, {Quantity::kRawPhotons}});
  plan.estimator->choose_device(device_for(inputs.request.device, plan.estimator->kernels(), inputs.workload),
                                plan.instrument, bounds, network, log);
  return plan;
}

Plan plan_phasor(const Request& request, const Plan& fit, const TypicalDecay& typical) {
  const Request own{.pixels = request.pixels, .method = {.harmonic = request.method.harmonic}, .device = Device::kCpu};
  Log repeated;
  return make_plan({.request = own,
                    .method = phasor_method(),
                    .instrument = fit.instrument,
                    .blank = fit.blank,
                    .typical = &typical,
                    .summed_pixels = fit.summed_pixels,
                    .excess_noise = fit.excess_noise},
                   repeated);
}

std::string as_flags(const Ranges& ranges, const RangeSettings& leave_out) {
  std::string flags;
  for (const Quantity quantity : ranges.parameters()) {
    const Interval range = ranges.of(quantity);
    const bool is_usual =
        quantity == Quantity::kScatter ? range.high == 0 : quantity != Quantity::kBackground && range == Interval{0, 1};
    if (leave_out.given[quantity] || is_usual) continue;
    flags += fmt::format("{}--{} {:.4g}", flags.empty() ? "" : " ", name_of(quantity), range.low);
    if (!range.fixed()) flags += fmt::format(":{:.4g}", range.high);
  }
  return flags;
}

}  // namespace annflim
