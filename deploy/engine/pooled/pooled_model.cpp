#include "deploy/engine/pooled/pooled_model.h"

#include <algorithm>

#include "deploy/fit/joint_fit.h"

namespace annflim {
namespace {

PooledModel beside_model(const RangeSettings& ranges, const Instrument& instrument, const Ranges& trained) {
  Ranges widest = widest_bounds(instrument, trained.components);
  bool fixes_components = ranges.fixes_components();
  for (const Quantity quantity : trained.parameters()) {
    const Interval own = trained.of(quantity);
    Interval& range = widest.parameter(quantity);
    const bool is_kept = own.fixed() || quantity == Quantity::kScatter;
    range = is_kept ? own : Interval{std::min(range.low, own.low), std::max(range.high, own.high)};
    fixes_components |= own.fixed() && quantity < Quantity::kBackground;
  }
  return {ranges.over(widest), {!fixes_components, trained.tau_ns[0].low}};
}

PooledModel beside_method(const Request& request, const Method& method, const Instrument& instrument,
                          std::optional<int> components) {
  const RangeSettings& ranges = request.ranges;
  const int expected = std::max(static_cast<int>(request.method.phasor_components.size()), 2);
  const int most = most_components(instrument);
  const int usual = ranges.chooses_components
                        ? most
                        : components.value_or(instrument.axis.gates ? std::min(expected, most) : expected);
  const SelectionRules rules{!ranges.fixes_components() && !components,
                             ranges.given[Quantity::kTau1].value_or(Interval()).low};
  if (method.usual_components > 1 || ranges.fixes_components())
    return {ranges.over(widest_bounds(instrument, ranges.components_or(usual))), rules};
  // The range of such a method's one lifetime is not that of the first of two.
  Ranges bounds = widest_bounds(instrument, std::min(usual, most));
  bounds.background = ranges.given[Quantity::kBackground].value_or(bounds.background);
  return {bounds, {rules.drops_unsupported}};
}

}  // namespace

PooledModel PooledModel::for_parts_of(const PooledFit& whole, std::span<const ComponentTrial> evidence) const {
  PooledModel model = *this;
  model.rules.starts = std::make_shared<SharedStarts>();
  const auto of_two = std::ranges::find(evidence, 2, &ComponentTrial::components);
  if (parts_follow_whole && of_two != evidence.end() && of_two->support == LrtOutcome::kSupported)
    model.rules.usual_lrt_per_photon = of_two->lrt_statistic / whole.photons();
  return model;
}

SupportedFit PooledModel::fit(const Instrument& instrument, std::span<const double> counts, const Blank& blank) const {
  if (patterns) return {Unmixer(instrument, *patterns, blank).fit_pooled(counts), 0};
  if (joint) return {fit_with_lifetimes(instrument, counts, bounds, *joint, blank), bounds.components};
  return fit_supported(instrument, counts, bounds, rules, blank);
}

PooledModel pooled_model(const Request& request, const Method& method, const Instrument& instrument, const Model* model,
                         std::optional<int> components) {
  PooledModel pooled = model != nullptr ? beside_model(request.ranges, instrument, model->ranges)
                                        : beside_method(request, method, instrument, components);
  pooled.parts_follow_whole = !request.method.maps_fret();
  pooled.joint = request.method.joint;
  return pooled;
}

}  // namespace annflim
