#pragma once

#include "deploy/calibrate/lifetime_spectrum.h"
#include "deploy/diagnostics/log.h"
#include "deploy/spatial/band_reader.h"

// What a fitted shift would hide. Each is a score test: the lifetime spectrum, which fits any sample, is given the
// derivative of its own decay as one more shape. The instrument has an IRF, at the shift that suits the decay.
namespace annflim {

/// By how much the pulse in a decay is wider than the IRF.
struct Broadening {
  double variance_ns2 = 0;
  double sigma_ns2 = 0;
  double tau_error_per_ns2 = 0;  ///< Relative, in tau_mean.
};
Broadening fit_broadening(Instrument instrument, std::span<const double> fine_decay, const SpectrumOptions& options);

/// Warns where the pulse differs in width from the instrument's by what stands for `least_error` of tau_mean.
void check_pulse_width(const Instrument& instrument, const Broadening& found, double least_error, Log& log);

/// Warns where the shift differs between the parts of the field.
void check_field(Instrument instrument, const FieldDecays& field, Log& log);

}  // namespace annflim
