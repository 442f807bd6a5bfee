#pragma once

#include "deploy/core/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Compares the pooled decay with what the instrument and the model can explain. With millions of photons every misfit
/// is significant, so the warnings go by its size.
void caution_on_misfit(const Plan& plan, const Result& fit, const Summary& summary, Log& log);

}  // namespace annflim
