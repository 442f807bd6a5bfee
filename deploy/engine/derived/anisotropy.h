#pragma once

#include <array>
#include <span>

#include "deploy/core/status.h"
#include "deploy/decay/irf.h"
#include "deploy/io/cube.h"

namespace annflim {

struct Plan;
struct Result;
class ThreadPool;

/// A parallel and a perpendicular channel, whose total emission is what the plan's method fits.
struct PolarisedPair {
  double g_factor = 1;
  std::array<Irf, 2> irfs;
  double lag_ns = 0;    ///< By which the second comes later than its IRF tells, roughly.
  double pedestal = 0;  ///< A camera's, in each value.
};

/// Fills the maps of the anisotropy and its pooled values, with one rotation time for all components of the decay that
/// `fit` has found in the total emission.
void fit_anisotropy(const std::array<std::unique_ptr<Cube>, 2>& channels, const Plan& plan, const PolarisedPair& pair,
                    std::span<const Status> outside, Result& fit, ThreadPool& pool);

}  // namespace annflim
