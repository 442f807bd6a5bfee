#pragma once

#include <cstddef>

#include "deploy/core/interval.h"

namespace annflim {

/// Equal bins, the first of which starts at time zero.
struct TimeAxis {
  size_t bins = 0;
  double bin_width_ns = 0;

  double span_ns() const { return static_cast<double>(bins) * bin_width_ns; }
  /// The bins whose centres lie inside; may be empty.
  IndexRange bins_in(Interval time_ns) const;
  Interval time_ns(IndexRange range) const {
    return {static_cast<double>(range.begin) * bin_width_ns, static_cast<double>(range.end) * bin_width_ns};
  }
};

}  // namespace annflim
