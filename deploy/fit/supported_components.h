#pragma once

#include "deploy/fit/decay_fitter.h"

namespace annflim {

/// A fit of several components that gives a pixel one lifetime unless its data support more.
/// Noise otherwise lends a pure donor a short component in half of its pixels, and with it a FRET efficiency.
class SupportedComponents : public Estimator {
 public:
  SupportedComponents(const Instrument& instrument, const FitOptions& options);

  std::vector<Output> outputs() const override { return several_.outputs(); }
  size_t tile_pixels() const override { return several_.tile_pixels(); }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

  const DecayFitter& several() const { return several_; }
  const DecayFitter& single() const { return single_; }
  const std::vector<Output>& single_outputs() const { return single_outputs_; }

 private:
  DecayFitter several_;
  DecayFitter single_;
  std::vector<Output> single_outputs_;
};

/// Puts the fit of one lifetime in place of that of several where these gain little. Both have their deviance.
void keep_supported_components(const MapsView& single, size_t pixels, const MapsView& maps);

}  // namespace annflim
