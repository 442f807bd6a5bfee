#pragma once

#include <functional>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/decay/instrument.h"

namespace annflim {

/// Brings a blank and excluded bins to an estimator.
///
/// A fit has them in its model, for one number of summed pixels; a sum of fewer, as at the image's edge, is topped up
/// with the blank's mean. Any other estimator is linear in the counts at first. It gets them less the blank, with each
/// excluded stretch interpolated from the bins beside it along the typical decay.
class CountPreparation {
 public:
  CountPreparation() = default;
  /// `typical` covers the window, and is needed only to interpolate.
  CountPreparation(const Instrument& instrument, bool is_modelled, double summed_pixels,
                   std::span<const double> typical);

  bool is_empty() const { return blank_.empty() && gaps_.empty(); }
  /// `summed` tells how many pixels each histogram sums. The result lies in `buffer`, or is `counts`.
  CountsView apply(CountsView counts, const std::function<double(size_t)>& summed, Buffer& buffer) const;

 private:
  struct Gap {
    size_t bin;
    IndexRange before, after;
    float of_before, of_after;  ///< Factors for the sums of those bins.
  };

  std::vector<double> blank_;
  double modelled_pixels_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace annflim
