#pragma once

#include <cstdint>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/core/projection.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"

namespace annflim {

struct ClosedFormOptions {
  ClosedFormKind kind = ClosedFormKind::kCmm;
  /// Estimates are kept within these. A background that is not fixed is cancelled in each pixel, at a cost in noise.
  /// With two components, a fixed tau2 is used as known.
  Ranges bounds;
  /// The lifetimes for which `phasor` and `bcmm` are to be free of bias. The wider, the noisier.
  std::vector<Interval> unbiased_for_ns;
  int harmonic = 1;
  bool gives_correlation = false;  ///< Of a phasor's g and s, for the sigma of what follows from both.
};

/// The angular frequency of a phasor: the laser's, or without a period that of the window.
double phasor_omega_per_ns(const Instrument& instrument, int harmonic);
/// The bins of the window before the pulse, in which `iem` and `cmm` measure the background. Empty if too few.
IndexRange bins_before_pulse(const Instrument& instrument);

/// The estimators that need no iteration, corrected for the instrument by the decay model.
class ClosedForm : public Estimator {
 public:
  ClosedForm(const Instrument& instrument, const ClosedFormOptions& options);

  std::vector<Output> outputs() const override;
  size_t tile_pixels() const override { return Projection::kTilePixels; }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;
  const Projection* first_sums() const override { return &projection_; }
  void fit_through(const Projection& projection, CountsView tile, const MapsView& maps, Scratch scratch) const override;

  ClosedFormKind kind() const { return kind_; }
  const ClosedFormTables<float>& tables() const { return tables_; }
  /// (sums and their covariances, bins of the window)
  const std::vector<float>& weights() const { return weights_; }

 private:
  ClosedFormKind kind_;
  bool gives_correlation_;
  ClosedFormTables<float> tables_{};
  std::vector<float> weights_;
  Projection projection_;
};

/// The kernel.
void run_closed_form(ClosedFormKind kind, const ClosedFormTables<float>& tables, const Projection& projection,
                     CountsView tile, const MapsView& maps, Scratch scratch);

}  // namespace annflim
