#pragma once

#include <optional>

#include "synth/simulator.h"

// What no estimator can beat.
namespace annflim {

/// The least sigma of any unbiased estimate of each quantity, with the parameters that the ranges leave free unknown.
PerQuantity<double> cramer_rao_bound(const DecayModel& model, const Ranges& ranges, const Specimen& specimen);

/// The RMSE of the posterior mean over the ranges, for histograms that were drawn from them. Nothing where the
/// histograms are so bright that the grid of decays is too coarse to tell.
std::optional<PerQuantity<double>> bayes_floor(const Instrument& instrument, const Ranges& ranges,
                                               const Histograms& histograms, ThreadPool& pool);

}  // namespace annflim
