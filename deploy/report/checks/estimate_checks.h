#pragma once

#include "deploy/diagnostics/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Warns of estimates that rest on a bound, lie where no decay can, or disagree with the pooled fit.
void check_estimates(const Plan& plan, const Result& fit, const Summary& summary, Log& log);

}  // namespace annflim
