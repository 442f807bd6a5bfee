#pragma once

#include "deploy/engine/methods/registry.h"
#include "deploy/fit/component_selection.h"

namespace annflim {

/// What a pooled decay is fitted with. It is the same yardstick beside every method: a network's ranges do not bind
/// it, and it has two components beside a method that has only one.
struct PooledModel {
  Ranges bounds;
  SelectionRules rules;
  bool parts_follow_whole = false;  ///< See SelectionRules. Not so for FRET, which a pure donor must not show.
  std::optional<JointLifetimes> joint;
  std::optional<Patterns> patterns;  ///< In place of a decay model.

  /// Where about this fraction of scattered light was found.
  void allow_scatter(double fraction) {
    if (fraction > 0) bounds.scatter = {0, std::min(3 * fraction, (1 - bounds.background.low) / 2)};
  }

  /// For the decays of its regions or frames, after the fit of a whole image.
  PooledModel for_parts_of(const PooledFit& whole, std::span<const ComponentTrial> evidence) const;
  /// `counts` covers all bins.
  SupportedFit fit(const Instrument& instrument, std::span<const double> counts, const Blank& blank) const;
};

/// `components` are the calibration's.
PooledModel pooled_model(const Request& request, const Method& method, const Instrument& instrument, const Model* model,
                         std::optional<int> components);

}  // namespace annflim
