#pragma once

#include "deploy/fit/decay_fitter.h"

namespace annflim {

/// The likelihood-ratio test that keeps a pixel's several components.
struct PixelLrt {
  /// At a level of about 0.01.
  static constexpr float kPixelCriticalValue = 7;

  float critical_value = kPixelCriticalValue;
  float critical_per_photon = 0;
  /// The statistic of a pixel that is like the pooled decay, where that has them; else 0. A pixel that is too dim to
  /// show them then keeps them, since its brightness would otherwise turn into lifetime.
  float usual_lrt_per_photon = 0;
  float scatter_ns = 0;           ///< A weak component that is shorter is dropped.
  double shortest_single_ns = 0;  ///< Where one lifetime may be shorter than the bounds let the first of several be.

  bool keeps(const MapsView& several, size_t pixel, float lrt_statistic) const;
};

/// A fit of several components that gives a pixel one lifetime unless its data support more.
/// Noise otherwise lends a pure donor a short component in half of its pixels, and with it a FRET efficiency.
class SupportedComponents : public Estimator {
 public:
  SupportedComponents(const Instrument& instrument, const FitOptions& options, PixelLrt support = {});

  std::vector<Output> outputs() const override { return several_.outputs(); }
  size_t tile_pixels() const override { return several_.tile_pixels(); }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

  const DecayFitter& several() const { return several_; }
  const DecayFitter& single() const { return single_; }
  const std::vector<Output>& single_outputs() const { return single_outputs_; }
  PixelLrt support() const { return support_; }

 private:
  DecayFitter several_;
  DecayFitter single_;
  std::vector<Output> single_outputs_;
  PixelLrt support_;
};

/// Puts the fit of one lifetime in place of that of several where these gain little. Both have their deviance.
void keep_supported_components(const MapsView& single, size_t pixels, const MapsView& maps, PixelLrt support);

}  // namespace annflim
