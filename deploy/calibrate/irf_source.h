#pragma once

#include "deploy/calibrate/recording.h"
#include "deploy/decay/irf.h"

namespace annflim {

/// The IRF that `--irf` or `--reference` names, on the data's clock: one pulse, without its floor.
Irf load_irf(const InstrumentSettings& settings, const Recording& data, Log& log);

}  // namespace annflim
