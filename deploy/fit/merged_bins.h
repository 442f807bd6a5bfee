#pragma once

#include <vector>

#include "deploy/core/interval.h"
#include "deploy/decay/decay_model.h"

namespace annflim {

/// Groups of bins that a fit's search takes as one. A decay changes ever more slowly after its pulse, so they grow with
/// the time since then, and lose next to no information. They are so few that a table holds each lifetime's fractions.
struct MergedBins {
  /// Between the table's rows, in the logarithm of the lifetime.
  static constexpr float kLogStep = 1.0F / 16;

  /// None where they would save little.
  static MergedBins of(const DecayModel& model, Interval log_tau);

  size_t groups() const { return ends.size(); }

  std::vector<int> ends;    ///< Of each group, in the window.
  size_t stride = 0;        ///< The groups, and zeros up to whole vectors of any target.
  std::vector<float> flat;  ///< Each group's fraction of a background.
  /// (lifetime, power, group): around each lifetime, the parabola of a group's fraction in the logarithm.
  std::vector<float> fractions;
  float first_log_tau = 0;
};

}  // namespace annflim
