#include "deploy/engine/plan.h"

#include "deploy/core/error.h"
#include "deploy/core/text.h"

namespace annflim {
namespace {

void bound_by_instrument(const PlanInputs& inputs, Plan& plan, Log& log) {
  const RangeSettings& ranges = inputs.request.ranges;
  if (inputs.method.irf == Method::Irf::kNeeded && !plan.instrument.irf)
    bad_call("{} needs the instrument's response: give --irf FILE", inputs.method.name);
  // A method with one lifetime, or with a fixed number, does not take the calibration's.
  const int usual =
      inputs.method.usual_components == 1 ? 1 : inputs.components.value_or(inputs.method.usual_components);
  plan.pooled_bounds = plan.bounds = ranges.over(widest_bounds(plan.instrument, ranges.components_or(usual)));
  // The pooled fit is the same yardstick beside a method that has only one lifetime.
  if (plan.bounds.components == 1 && !ranges.components && inputs.components != 1 &&
      plan.instrument.window.size() >= 6) {
    plan.pooled_bounds = widest_bounds(plan.instrument, 2);
    plan.pooled_bounds.background = plan.bounds.background;
  }
  if (const std::string flags = as_flags(plan.bounds, ranges); !flags.empty()) {
    log.note("{} component{} (--components), bounded by what the instrument resolves ({})", plan.bounds.components,
             plan.bounds.components == 1 ? "" : "s", flags);
  }
}

void bound_by_model(const PlanInputs& inputs, Plan& plan, Log& log) {
  const Model& model = *inputs.model;
  Ranges widest = widest_bounds(plan.instrument, model.ranges.components);
  for (const Quantity quantity : model.ranges.parameters()) {
    const Interval trained = model.ranges.of(quantity);
    Interval& range = widest.parameter(quantity);
    const bool is_kept = trained.fixed() || quantity == Quantity::kScatter;
    range = is_kept ? trained : Interval{std::min(range.low, trained.low), std::max(range.high, trained.high)};
  }
  plan.pooled_bounds = inputs.request.ranges.over(widest);
  if (inputs.method.network == Method::Network::kNone) {
    log.note(
        "the pooled decay is fitted by maximum likelihood with the model's instrument: it is too bright for a network");
    plan.bounds = plan.pooled_bounds;
  } else {
    plan.bounds = inputs.request.ranges.over(model.ranges);
    plan.title += " " + to_utf8(utf8_path(model.name).filename());
  }
}

}  // namespace

Plan make_plan(const PlanInputs& inputs, Log& log) {
  const Method& method = inputs.method;
  Plan plan{.method = &method,
            .title = std::string(method.title),
            .model = inputs.model,
            .instrument = inputs.instrument,
            .pixels = inputs.request.pixels,
            .donor = inputs.donor};
  (inputs.model ? bound_by_model : bound_by_instrument)(inputs, plan, log);
  const Model* network = method.network != Method::Network::kNone ? inputs.model.get() : nullptr;
  plan.estimator = method.make({plan.instrument, plan.bounds, inputs.request, inputs.typical, network, log});
  plan.outputs = plan.estimator->outputs();
  for (const DerivedMap& map : derived_maps()) {
    if (!map.is_asked_for(inputs.request)) continue;
    plan.derived.push_back(&map);
    plan.outputs.push_back({map.quantity, map.has_sigma(plan)});
  }
  plan.estimator->choose_device(inputs.request.device, plan.instrument, plan.bounds, network, log);
  return plan;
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
