#pragma once

#include <vector>

#include "deploy/fit/decay_fitter.h"
#include "deploy/network/network_estimator.h"

namespace annflim {

/// Maximum likelihood, started from a network's estimates.
class RefinedNetwork : public Estimator {
 public:
  RefinedNetwork(const Model& model, const Instrument& instrument, const FitOptions& options);

  std::vector<Output> outputs() const override { return fitter_.outputs(); }
  size_t tile_pixels() const override { return fitter_.tile_pixels(); }
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

  const NetworkEstimator& network() const { return network_; }
  const DecayFitter& fitter() const { return fitter_; }

 private:
  NetworkEstimator network_;
  std::vector<Output> starts_;
  DecayFitter fitter_;
};

}  // namespace annflim
