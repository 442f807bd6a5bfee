#include "deploy/pipeline/analysis_plan.h"

#include "deploy/calibrate/live_bins.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/refined_network.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/pipeline/calibration.h"
#include "deploy/pipeline/methods.h"

namespace annflim {
namespace {

Instrument instrument_for(const Method& method, const DataSource& data, std::span<const double> decay,
                          Settings settings, Log& log) {
  if (method.irf == Method::Irf::kNeeded && !settings.instrument.irf)
    bad_call("{} needs the instrument's response: give --irf FILE", method.name);
  const bool drops_irf = method.irf == Method::Irf::kUnused && settings.instrument.irf;
  if (method.irf == Method::Irf::kUnused)
    settings.instrument = {.tail = true, .window_ns = settings.instrument.window_ns};
  Instrument instrument = calibrate(recording_of(data), decay, settings, log);
  if (drops_irf) {
    instrument = tail_of(instrument, decay);
    log.note("{} is a tail fit from the peak at {:.3f} ns, and uses no IRF; lsir does", method.name,
             instrument.window_ns().low);
  }
  return instrument;
}

AnalysisPlan plan_classical(const DataSource& data, std::span<const double> decay, const Settings& settings, Log& log,
                            const KeptDecay& kept_decay) {
  const Method& method = find_method(settings.method.name);
  AnalysisPlan plan{.method = std::string(method.name),
                    .title = std::string(method.title),
                    .instrument = instrument_for(method, data, decay, settings, log)};
  plan.bounds =
      settings.ranges.over(widest_bounds(plan.instrument, settings.ranges.components_or(method.usual_components)));
  plan.pooled_bounds = plan.bounds;
  // The pooled fit is the same yardstick beside a method that has only one lifetime.
  if (plan.bounds.components == 1 && !settings.ranges.components && plan.instrument.window.size() >= 6) {
    plan.pooled_bounds = widest_bounds(plan.instrument, 2);
    plan.pooled_bounds.background = plan.bounds.background;
  }
  if (const std::string flags = as_flags(plan.bounds, settings.ranges); !flags.empty()) {
    log.note("{} component{} (--components), bounded by what the instrument resolves ({})", plan.bounds.components,
             plan.bounds.components == 1 ? "" : "s", flags);
  }
  plan.estimator = method.make({plan.instrument, plan.bounds, settings, decay, log, kept_decay});
  return plan;
}

AnalysisPlan plan_network(const DataSource& data, std::span<const double> decay, const Settings& settings,
                          const Model& model, Log& log) {
  require_same_instrument(data, model, log);
  AnalysisPlan plan{.model = &model, .drift_ns = find_drift_ns(model, decay, settings.instrument, log)};
  plan.instrument = model.instrument.shifted_by(plan.drift_ns);
  plan.bounds = settings.ranges.over(model.ranges);
  Ranges widest = widest_bounds(plan.instrument, model.ranges.components);
  for (const Quantity quantity : model.ranges.parameters()) {
    const Interval trained = model.ranges.of(quantity);
    Interval& range = widest.parameter(quantity);
    const bool is_kept = trained.fixed() || quantity == Quantity::kScatter;
    range = is_kept ? trained : Interval{std::min(range.low, trained.low), std::max(range.high, trained.high)};
  }
  plan.pooled_bounds = settings.ranges.over(widest);

  const std::string name = to_utf8(utf8_path(model.name).filename());
  if (settings.pixels.pool) {
    log.note(
        "the pooled decay is fitted by maximum likelihood with the model's instrument: it is too bright for a network");
    plan.method = "mle";
    plan.title = "maximum likelihood";
    plan.bounds = plan.pooled_bounds;
    plan.estimator = find_method("mle").make({plan.instrument, plan.bounds, settings, decay, log});
  } else if (settings.method.refine) {
    plan.method = "network+mle";
    plan.title = "maximum likelihood from the network " + name;
    plan.estimator = std::make_unique<RefinedNetwork>(model, plan.drift_ns, plan.bounds);
  } else {
    plan.method = "network";
    plan.title = "network " + name;
    plan.estimator = std::make_unique<NetworkEstimator>(model, NetworkOptions{settings.method.outputs, plan.drift_ns});
  }
  return plan;
}

}  // namespace

AnalysisPlan plan_analysis(const DataSource& data, std::span<const double> decay, const Settings& settings,
                           const Model* model, Log& log, const KeptDecay& kept_decay) {
  AnalysisPlan plan = model != nullptr ? plan_network(data, decay, settings, *model, log)
                                       : plan_classical(data, decay, settings, log, kept_decay);
  plan.donor_tau_ns = settings.method.donor_tau_ns;
  plan.pooled_donor_tau_ns = plan.donor_tau_ns.value_or(0);
  plan.maps_deviance = settings.method.deviance;
  for (const Quantity quantity : plan.bounds.parameters()) {
    const bool is_known = std::ranges::count(plan.outputs(), quantity, &Output::quantity) > 0 ||
                          (quantity >= Quantity::kBackground && plan.bounds.of(quantity).fixed());
    if (plan.maps_deviance && !is_known)
      bad_call("--deviance needs {}, which {} does not estimate; fix it with its flag, or use --method mle",
               name_of(quantity), plan.method);
  }
  plan.gpu = GpuEstimator::make({*plan.estimator, plan.instrument, plan.bounds, plan.method == "mle" ? nullptr : model},
                                settings.device, log);
  return plan;
}

std::vector<Output> AnalysisPlan::outputs() const {
  std::vector<Output> all = estimator->outputs();
  if (donor_tau_ns) all.push_back({Quantity::kFretEfficiency, all.front().has_sigma});
  if (maps_deviance) all.push_back({Quantity::kDeviance});
  return all;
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
