#pragma once

#include "deploy/fit/fit_plan.h"

namespace annflim {

/// One pass of a global fit over some pixels. `maps` has their photons, and `scratch` is as large as the plan's
/// DecayFitter takes.
void fit_with_shared_lifetimes(const FitPlan& plan, const SharedLifetimes& shared, CountsView counts,
                               const MapsView& maps, Scratch scratch);

}  // namespace annflim
