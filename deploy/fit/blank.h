#pragma once

#include <vector>

namespace annflim {

/// What a sample without its label adds to one histogram.
struct Blank {
  std::vector<double> counts;  ///< In the window; empty for none.
  double count_size = 0;       ///< What one photon of its recording adds to them.

  bool is_empty() const { return counts.empty(); }
  double at(size_t bin) const { return is_empty() ? 0 : counts[bin]; }
  /// For a histogram that sums so many pixels.
  Blank times(double pixels) const {
    Blank sum{counts, count_size * pixels};
    for (double& count : sum.counts) count *= pixels;
    return sum;
  }
};

}  // namespace annflim
