#pragma once

#include <span>

#include "deploy/decay/instrument.h"

// IRFs for instruments whose own was not recorded. Each takes an instrument without one, and counts over all its bins.
namespace annflim {

/// A Gaussian with an exponential tail, fitted together with a spectrum of the sample's lifetimes.
/// It can fit better than the true IRF and still be wrong, since a tail and a short lifetime look alike.
Irf estimate_irf(const Instrument& instrument, std::span<const double> counts);

/// Deconvolves the decay of a dye that has one known lifetime. The IRF may have any shape near the rising edge.
Irf irf_from_reference(const Instrument& instrument, std::span<const double> counts, double tau_ns);

}  // namespace annflim
