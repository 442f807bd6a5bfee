#pragma once

#include <span>

#include "deploy/core/thread_pool.h"
#include "deploy/decay/instrument.h"

// IRFs for instruments whose own was not recorded. Each takes counts over all bins of the instrument.
namespace annflim {

/// A Gaussian with a fast and a slow tail, and perhaps an echo, fitted together with the sample's lifetimes. A tail and
/// a short lifetime look alike, so priors hold it to what real IRFs are like.
Irf estimate_irf(const Instrument& instrument, std::span<const double> counts, ThreadPool* threads = nullptr);

/// The instrument's own IRF, with its shift, made as much wider and given such a tail as suits the counts.
Irf widened_irf(const Instrument& instrument, std::span<const double> counts);

/// Deconvolves the decay of a dye that has one known lifetime. The IRF may have any shape near the rising edge.
Irf irf_from_reference(const Instrument& instrument, std::span<const double> counts, double tau_ns);

/// The instrument's IRF, or a new estimate, followed by an exponential rise. A decay with a negative amplitude is the
/// same as one without after this.
Irf irf_with_slow_rise(const Instrument& instrument, std::span<const double> counts);

}  // namespace annflim
