#pragma once

#include <optional>
#include <span>

#include "deploy/core/thread_pool.h"
#include "deploy/network/model.h"

// A network without training. docs/networks.md has the method.
namespace annflim {

/// The decays that a network is solved for.
struct NetworkPrior {
  Ranges ranges;
  /// Half of the decays then lie close to its lifetimes and its background, as most pixels of an image do.
  std::optional<DecayParameters> typical;
  /// A tenth of the decays then have one lifetime from this range, for objects that no pooled decay shows.
  std::optional<Interval> outliers_ns;
};

/// The brightness that every solved network covers.
constexpr Interval kSolvedPhotons{20, 40'000};

/// Takes some hundredths of a second. Equal arguments give equal weights.
Model specialise(const Instrument& instrument, const NetworkPrior& prior, ThreadPool* threads = nullptr);

/// The weights, as (columns, bins of the window), of the sums that tell these decays apart best.
std::vector<float> informative_projection(const Instrument& instrument, std::span<const DecayParameters> decays,
                                          size_t columns);

/// What is physically possible for an output, short of the wild. Clipping to the ranges themselves would bias estimates
/// near their ends.
Interval clip_for(Quantity quantity, const Ranges& ranges, double highest_label);

}  // namespace annflim
