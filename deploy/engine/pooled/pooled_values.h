#pragma once

#include <map>

#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"

namespace annflim {

/// What the sum of some pixels says of each map.
struct PooledValues {
  /// Photons are those of one pixel of the maps.
  PerQuantity<ValueAndSigma> values;
  /// Of the pairs that an expression has, with the lower quantity first. NaN where nothing tells.
  std::map<std::pair<Quantity, Quantity>, double> correlations;

  double correlation(Quantity a, Quantity b) const { return a == b ? 1 : correlations.at(std::minmax(a, b)); }
};

/// The quantities that a table of pooled fits has.
std::vector<Quantity> pooled_quantities(const Plan& plan);

PooledValues pooled_values(const Plan& plan, const Result& fit, std::span<const DerivedSetting> expressions);

}  // namespace annflim
