#pragma once

#include <memory>

#include "deploy/core/estimator.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// The decays of pure species over all bins, and the fraction of a flat background that is added to them.
struct Patterns {
  std::vector<std::vector<double>> decays;
  Interval background;  ///< One value, or free.
};

/// Linear unmixing: the non-negative photons of each pattern, by Poisson maximum likelihood.
class Unmixer : public Estimator {
 public:
  /// Throws on patterns that are too much alike to tell apart.
  Unmixer(const Instrument& instrument, const Patterns& patterns, const Blank& blank);
  ~Unmixer() override;

  std::vector<Output> outputs() const override;
  size_t tile_pixels() const override { return 256; }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

  /// `counts` covers all bins.
  PooledFit fit_pooled(std::span<const double> counts) const;

 private:
  class Mixture;
  std::unique_ptr<const Mixture> mixture_;
};

}  // namespace annflim
