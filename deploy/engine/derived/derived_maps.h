#pragma once

#include <span>

#include "deploy/engine/image_estimator.h"
#include "deploy/fit/error_budget.h"

namespace annflim {

struct Plan;
struct Result;

struct ValueAndSigma {
  double value = kNoValue;
  double sigma = kNoValue;
  double total_sigma = kNoValue;
};

/// A map that follows from an estimator's, whichever that is.
struct DerivedMap {
  Quantity quantity;
  bool (*is_asked_for)(const Request&);
  /// Throws if the plan's estimator does not give what it needs.
  bool (*has_sigma)(const Plan&);
  void (*fill)(const Plan&, const BandWalk&, const Maps&, ThreadPool&);
  /// Null for one that a pooled fit does not have.
  ValueAndSigma (*of_pooled_fit)(const Plan&, const Result&);
};

std::span<const DerivedMap> derived_maps();

}  // namespace annflim
