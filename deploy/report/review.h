#pragma once

#include "deploy/engine/source.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Runs every check of a finished fit, and gives the summary their diagnostics. It reads no counts. `whole_decay` is
/// that of all pixels, or empty.
void review(const Request& request, const CubeInfo& data, std::span<const double> whole_decay, const Plan& plan,
            const Result& fit, Summary& summary, Log& log);

}  // namespace annflim
