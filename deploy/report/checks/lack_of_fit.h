#pragma once

#include "deploy/diagnostics/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Compares the pooled decay with what the instrument and the model can explain. With millions of photons every lack of
/// fit is significant, so the warnings go by its size.
void check_lack_of_fit(const Plan& plan, const Result& fit, Log& log);

/// Warns where no period is known, and one would fit better and change the lifetimes.
void check_period(const Plan& plan, const Request& request, const Result& fit, Log& log);

/// In place of both, for a fit of patterns.
void check_patterns(const Plan& plan, const Result& fit, Log& log);

}  // namespace annflim
