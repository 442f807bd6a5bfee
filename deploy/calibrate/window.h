#pragma once

#include "deploy/calibrate/calibrate.h"

// Which bins are fitted.
namespace annflim {

constexpr size_t kFewestBins = 4;

IndexRange given_window(Interval window_ns, TimeAxis axis);

/// The request's, or else the valid TAC range of one pulse; for a tail fit, from its peak on.
IndexRange choose_window(const CalibrationInputs& inputs, bool is_tail, Log& log);

/// Leaves out the times of `--exclude`, where that is given.
void exclude_times(const InstrumentSettings& settings, Instrument& instrument);

}  // namespace annflim
