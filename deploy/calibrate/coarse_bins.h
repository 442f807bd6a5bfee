#pragma once

#include <span>
#include <vector>

#include "deploy/decay/instrument.h"

namespace annflim {

/// Bins far finer than the pulse say no more of its time or its width, and each costs a fit as much.
struct CoarseBins {
  explicit CoarseBins(Instrument fine);

  std::vector<double> of(std::span<const double> fine_counts) const;

  Instrument instrument;
  size_t factor = 1;
};

}  // namespace annflim
