#pragma once

#include "deploy/engine/methods.h"
#include "deploy/fit/component_selection.h"

namespace annflim {

/// What a pooled decay is fitted with. It is the same yardstick beside every method: a network's ranges do not bind
/// it, and it has two components beside a method that has only one.
struct PooledModel {
  Ranges bounds;
  SelectionRules rules;
};

/// `components` are the calibration's.
PooledModel pooled_model(const Request& request, const Method& method, const Instrument& instrument, const Model* model,
                         std::optional<int> components);

}  // namespace annflim
