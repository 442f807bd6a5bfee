#pragma once

#include "deploy/core/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Compares the pooled decay with what the instrument and the model can explain. With millions of photons every misfit
/// is significant, so the warnings go by its size.
void caution_on_misfit(const Plan& plan, const Result& fit, Log& log);

/// Warns where no period is known, and one would fit better and change the lifetimes.
void caution_on_period(const Plan& plan, const Request& request, const Result& fit, Log& log);

/// In place of both, for a fit of patterns.
void caution_on_patterns(const Plan& plan, const Result& fit, Log& log);

}  // namespace annflim
