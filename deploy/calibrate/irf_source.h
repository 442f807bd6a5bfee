#pragma once

#include <span>

#include "deploy/calibrate/recording.h"
#include "deploy/decay/instrument.h"

namespace annflim {

struct LoadedIrf {
  Irf irf;
  IrfNoise noise;
  std::shared_ptr<const ShiftMap> shift_map;  ///< With one, the IRF is that of counts that were aligned by it.
  bool is_estimated = false;
};

struct IrfTarget {
  const Recording& data;
  std::span<const double> decay;  ///< The data's, or empty.
  IndexRange window;
};

/// The IRF that `--irf` or `--reference` names, on the data's clock: one pulse, without its floor.
LoadedIrf load_irf(const InstrumentSettings& settings, const IrfTarget& target, Log& log);

}  // namespace annflim
