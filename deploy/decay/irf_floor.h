#pragma once

#include <optional>

#include "deploy/decay/irf.h"

namespace annflim {

/// The flat level of dark counts and afterpulses under a recorded IRF.
struct IrfFloor {
  double level = 0;
  double noise = 0;  ///< Of one bin.
};

/// Zero where the recording has no flat stretch.
IrfFloor find_floor(const Irf& recorded);

/// Subtracts the floor and keeps what stands out from its noise: the pulse, its tail and any echoes.
/// Clipping alone would leave half of the noise behind as a false, very slow response.
Irf without_floor(const Irf& recorded, IrfFloor floor);

/// The unbroken stretch around the peak, without any echoes.
Irf main_pulse(Irf irf);

/// Drops the empty ends, and what a recording longer than the period holds of a second pulse.
Irf one_pulse(const Irf& irf, std::optional<double> period_ns);

}  // namespace annflim
