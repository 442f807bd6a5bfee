#pragma once

#include <cstddef>

#include "deploy/core/gates.h"
#include "deploy/core/interval.h"

namespace annflim {

/// Equal bins, the first of which starts at time zero; or a camera's gates, in the order of their starts.
struct TimeAxis {
  size_t bins = 0;
  double bin_width_ns = 0;  ///< Of gates, their mean step.
  SharedGates gates;

  static TimeAxis of(const SharedGates& gates) { return {gates->all.size(), gates->mean_step_ns(), gates}; }

  double span_ns() const { return time_ns({0, bins}).high; }
  /// The bins whose centres lie inside, or the gates that open there; may be empty.
  IndexRange bins_in(Interval time_ns) const;
  Interval time_ns(IndexRange range) const;
  /// Where a plot shows a value: at its bin's centre, or where its gate opens.
  double place_ns(size_t bin) const {
    return gates ? gates->all[bin].start_ns : (static_cast<double>(bin) + 0.5) * bin_width_ns;
  }
  /// About the shortest time that the values tell of. Gates overlap, and so resolve less than their steps.
  double finest_ns() const;
  bool has_phases() const { return gates && gates->are_phases(); }
  /// Then counts can be moved in time, by moving them along the bins.
  bool is_even() const { return !gates || (!gates->are_phases() && gates->are_even()); }
};

}  // namespace annflim
