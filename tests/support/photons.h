#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"

namespace annflim::testing {

/// A microscope that is simulated photon by photon in continuous time. It shares nothing with the product's model.
struct Microscope {
  size_t bins = 256;
  double bin_width_ns = 12.5 / 256;
  double period_ns = 12.5;  ///< 0 for single pulses.
  double irf_centre_ns = 1.5;
  double irf_sigma_ns = 0.08;  ///< 0 for no IRF: the decay starts at time zero.
  double irf_tail_ns = 0.06;
  double delay_ns = 0;  ///< Of the data's pulse, after the IRF's.

  /// With an IRF from the pulse's exact distribution, recorded on `finer` bins for each of the data's.
  Instrument instrument(size_t finer = 1) const;
  /// Exactly `photons` photons inside the recording.
  std::vector<float> draw(const DecayParameters& decay, size_t photons, std::mt19937_64& random) const;
  /// Histograms one after another, each with a Poisson number of photons.
  std::vector<float> draw_many(const DecayParameters& decay, double photons, size_t pixels, uint64_t seed = 1) const;
};

inline DecayParameters two_lifetimes(double fraction1, double tau1_ns, double tau2_ns, double background = 0) {
  return {
      .components = 2, .tau_ns = {tau1_ns, tau2_ns}, .fraction = {fraction1, 1 - fraction1}, .background = background};
}

inline Ranges nadh_ranges() { return {.components = 2, .tau_ns = {{{0.2, 0.8}, {1.5, 4}}}, .background = {0, 0.1}}; }

inline std::vector<double> as_doubles(const std::vector<float>& counts) { return {counts.begin(), counts.end()}; }

}  // namespace annflim::testing
