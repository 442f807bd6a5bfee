#include "deploy/engine/pooled_model.h"

#include <algorithm>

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

}  // namespace

PooledModel pooled_model(const Request& request, const Method& method, const Instrument& instrument, const Model* model,
                         std::optional<int> components) {
  const RangeSettings& ranges = request.ranges;
  if (model != nullptr) return beside_model(ranges, instrument, model->ranges);
  const auto most = static_cast<int>(std::clamp<size_t>(instrument.window.size() / 2, 2, kMaxComponents + 1)) - 1;
  const int usual = ranges.chooses_components ? most : components.value_or(2);
  const SelectionRules rules{!ranges.fixes_components() && !components,
                             ranges.given[Quantity::kTau1].value_or(Interval()).low};
  if (method.usual_components > 1 || ranges.fixes_components())
    return {ranges.over(widest_bounds(instrument, ranges.components_or(usual))), rules};
  // The range of such a method's one lifetime is not that of the first of two.
  Ranges bounds = widest_bounds(instrument, std::min(usual, most));
  bounds.background = ranges.given[Quantity::kBackground].value_or(bounds.background);
  return {bounds, {rules.drops_unsupported}};
}

}  // namespace annflim
