#pragma once

#include <span>

#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/thread_pool.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/engine/image_estimator.h"
#include "deploy/fit/blank.h"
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

/// Fills each pixel's deviance from the decay that its maps describe, over the deviance that a right model would have
/// there. That is not the number of bins where these hold less than a few photons each.
/// `maps` has every parameter of `bounds` that is not fixed.
void add_deviance(const Instrument& instrument, const Blank& blank, const Ranges& bounds, CountsView counts,
                  const MapsView& maps, ThreadPool& pool);

}  // namespace annflim
