#pragma once

// The window, the IRF and the shift of a camera. No rule about a histogram's pulse holds for gates, so all is fitted.

#include "deploy/calibrate/calibrate.h"

namespace annflim {

/// The data's own gates. Or even ones, for a plain histogram whose IRF or whose decay has the flat top that a wide gate
/// gives. Else null.
SharedGates gates_of_recording(const CalibrationInputs& inputs);

/// Fills the calibration's instrument, whose axis has those gates, and its `peak_bin`.
void calibrate_gates(const CalibrationInputs& inputs, Calibration& calibration, Log& log);

/// Moves the shift where enough gates see the pulse to tell it, and it has clearly moved.
void fit_shift_of_gates(Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options,
                        Log& log);

/// The gates that open after the instrument's pulse, and close before its next.
IndexRange gates_after_pulse(const Instrument& instrument);

}  // namespace annflim
