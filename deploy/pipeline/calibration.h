#pragma once

#include <span>

#include "deploy/core/log.h"
#include "deploy/decay/instrument.h"
#include "deploy/network/model.h"
#include "deploy/pipeline/data_source.h"
#include "deploy/pipeline/irf_source.h"
#include "deploy/pipeline/settings.h"

// From what files and flags say, and from the pooled decay, to an instrument. Each thing that is inferred is noted,
// with the flag that overrides it.
namespace annflim {

/// Throws, naming the flag, where the data have no bin width.
Recording recording_of(const DataSource& data);

/// `decay` is the sum of all pixels. It is empty where there are no data: then every bin is live, and nothing shifts.
Instrument calibrate(const Recording& data, std::span<const double> decay, const Settings& settings, Log& log);

/// Throws, naming the difference, on data from another instrument than the model's.
void require_same_instrument(const DataSource& data, const Model& model, Log& log);

/// How much later the data's pulse comes than the one that the model was trained for.
double find_drift_ns(const Model& model, std::span<const double> decay, const InstrumentSettings& settings, Log& log);

}  // namespace annflim
