#pragma once

#include <optional>

#include "deploy/core/log.h"
#include "deploy/core/time_axis.h"
#include "deploy/decay/irf.h"
#include "deploy/pipeline/settings.h"

namespace annflim {

/// What an IRF has to know of the data that it belongs to.
struct Recording {
  std::string name;
  TimeAxis axis;
  std::optional<double> period_ns;
  double start_ns = 0;
  size_t channel = 0;
  size_t channels = 1;
  TimeAxis stored_axis = axis;  ///< Before --rebin. An IRF without timing shares it.
};

/// The IRF that `--irf` names, on the data's clock: one pulse, without its floor.
Irf load_irf(const std::string& source, const InstrumentSettings& settings, const Recording& data, Log& log);

}  // namespace annflim
