#pragma once

#include "deploy/diagnostics/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Warns of counts that are clipped, or that are not photons. `decay` is their sum, over all bins, or empty.
void check_counts(const Instrument& instrument, const Request& request, std::span<const double> decay,
                  const Summary& summary, Log& log);

}  // namespace annflim
