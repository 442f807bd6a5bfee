#pragma once

#include <span>
#include <vector>

#include "deploy/fit/decay_fitter.h"

namespace annflim {

/// Deconvolves each histogram in a basis of discrete Laguerre functions, constrained to a decay whose third differences
/// are not positive, and fits exponentials to that decay by least squares.
class LaguerreFitter : public Estimator {
 public:
  static constexpr size_t kFunctions = 16;
  /// With the background.
  static constexpr size_t kUnknowns = kFunctions + 1;

  /// `typical` is a decay like the data's, over the window. It weights the bins, the same for all pixels.
  LaguerreFitter(const Instrument& instrument, const Ranges& bounds, std::span<const double> typical);

  /// Without sigmas: the noise of a deconvolved decay is not Poisson's.
  std::vector<Output> outputs() const override;
  size_t tile_pixels() const override { return 256; }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

 private:
  using Vector = std::array<double, kUnknowns>;

  IndexRange window_;
  Interval background_;
  size_t decay_bins_;
  // The unknowns are whitened, so that the least-squares cost is their distance from the unconstrained solution.
  std::vector<Vector> unconstrained_;  // for each bin of the window, what a count adds
  std::vector<double> constraints_;    // one vector after another, with which a solution has no positive product
  std::vector<Vector> decay_;          // for each bin of the deconvolved decay
  Vector background_photons_{};
  DecayFitter exponentials_;
};

}  // namespace annflim
