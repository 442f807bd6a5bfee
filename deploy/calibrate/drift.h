#pragma once

#include <span>

#include "deploy/calibrate/calibration.h"
#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/recording.h"

// The one thing that is fitted for each file of an experiment.
namespace annflim {

struct DriftInputs {
  const Calibration& calibration;
  const Recording& recording;
  std::span<const double> decay;  ///< The file's own. It may be empty if the request gives the shift.
  const Request& request;
};

/// The calibration's instrument as it was when one file was recorded. Throws, naming the difference, on a file from
/// another instrument.
Instrument instrument_of_file(const DriftInputs& inputs, Log& log);

void require_same_timing(const Recording& data, const Calibration& calibration);
void require_shift_within(std::optional<double> shift_ns, const TimeAxis& axis);

/// Moved to the decay's pulse, if that is significantly elsewhere. The IRF is adapted to a pulse of another width.
Instrument with_drift(Instrument instrument, std::span<const double> decay, const SpectrumOptions& options, Log& log);

}  // namespace annflim
