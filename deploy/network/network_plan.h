#pragma once

#include <vector>

#include "deploy/core/maps.h"
#include "deploy/network/model.h"

namespace annflim {

/// The part of a model that gives `wanted`, for data whose pulse comes `drift_ns` later than in training.
NetworkPlan plan_of(const Model& model, const std::vector<Output>& wanted, double drift_ns,
                    const std::optional<Irf>& irf = {});

}  // namespace annflim
