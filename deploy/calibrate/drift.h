#pragma once

#include <span>

#include "deploy/calibrate/calibration.h"
#include "deploy/calibrate/recording.h"
#include "deploy/network/model.h"

// The one thing that is fitted for each file of an experiment.
namespace annflim {

struct DriftInputs {
  const Calibration& calibration;
  const Recording& recording;
  std::span<const double> decay;  ///< The file's own. It may be empty unless `drift_needs_decay`.
  const Request& request;
  const Model* model;
};

bool drift_needs_decay(const Calibration& calibration, const Request& request, const Model* model);

/// The calibration's instrument as it was when one file was recorded. Throws, naming the difference, on a file from
/// another instrument.
Instrument instrument_of_file(const DriftInputs& inputs, Log& log);

void require_shift_within(std::optional<double> shift_ns, TimeAxis axis);

/// How much later the decay's pulse comes than the instrument's; 0 unless that is significant.
double fit_drift_ns(const Instrument& instrument, std::span<const double> decay, const Model* model,
                    const RangeSettings& ranges, Log& log);

}  // namespace annflim
