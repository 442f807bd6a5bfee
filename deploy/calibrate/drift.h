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

/// `made_from` names a calibration that is no model's.
void require_same_timing(const Recording& data, const Instrument& instrument, const Model* model,
                         std::string_view made_from);

/// False without a model, and for one that is adapted to another IRF. Only if true is `--shift` its drift since
/// training.
bool has_irf_of(const Model* model, const Calibration& calibration, const Request& request);

void require_shift_within(std::optional<double> shift_ns, TimeAxis axis);

/// Moved to the decay's pulse, if that is significantly elsewhere. Warns where the pulse has another width.
Instrument with_drift(Instrument instrument, std::span<const double> decay, const Model* model,
                      const RangeSettings& ranges, Log& log);

}  // namespace annflim
