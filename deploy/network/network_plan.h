#pragma once

#include <vector>

#include "deploy/core/maps.h"
#include "deploy/network/model.h"

namespace annflim {

/// The part of a model that gives `wanted`, for data whose pulse comes `drift_ns` later than in training.
NetworkPlan plan_of(const Model& model, const std::vector<Output>& wanted, double drift_ns,
                    const std::optional<Irf>& irf = {});

/// The projection that gives, on decays whose pulse comes `drift_ns` later, the inputs that the model was trained on.
/// It makes up for drift at no cost for each pixel. With `irf`, which is on the data's clock, the pulse has that shape.
std::vector<float> moved_projection(const Model& model, double drift_ns, const std::optional<Irf>& irf = {});

}  // namespace annflim
