#pragma once

#include <span>

#include "deploy/calibrate/calibration.h"
#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/calibrate/recording.h"
#include "deploy/core/thread_pool.h"

// From what files and flags say, and from a pooled decay, to a calibration. Each thing that is inferred is noted in
// it, with the flag that overrides it.

namespace annflim {

struct CalibrationInputs {
  const Recording& recording;
  /// Within the mask and the regions, of all files. Empty without data: then every bin is live, and nothing shifts.
  std::span<const double> decay;
  const Request& request;
  bool is_tail_method = false;  ///< It uses no IRF, even if one is given.
  /// Of a batch whose files have several IRFs, or that has a calibration already.
  std::optional<IndexRange> shared_tac_range;
  ThreadPool* threads = nullptr;
};

Calibration calibrate(const CalibrationInputs& given);

/// A stored calibration or a model's, for this channel of these data, with the window and the components that the
/// request gives. One that takes the request's IRF needs their decay. Any other throws if that IRF is not its own.
Calibration reuse_calibration(Calibration stored, const Recording& recording, const Request& request,
                              std::span<const double> decay);

/// The same instrument without its IRF, and with its window from the peak on.
Calibration as_tail_fit(Calibration calibration);

/// What a calibration's `settings` are for this request.
std::string calibration_settings(const Request& request, bool is_tail_method);

SpectrumOptions spectrum_options(const RangeSettings& ranges);

constexpr size_t kFewestBins = 4;

IndexRange given_window(Interval window_ns, const Recording& data);

/// The request's, or else the valid TAC range of one pulse; for a tail fit, from its peak on. It also leaves out the
/// times of `--exclude`.
void choose_window(const CalibrationInputs& inputs, bool is_tail, Instrument& instrument, Log& log);

/// Leaves out the times of `--exclude`, where that is given.
void exclude_times(const InstrumentSettings& settings, const Recording& data, Instrument& instrument);

}  // namespace annflim
