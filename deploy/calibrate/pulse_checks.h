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

/// An IRF that was given for these data is trusted more than that of a model or a calibration.
enum class IrfAge : uint8_t { kOfTheseData, kOfOtherData };

/// The same, but it first tries to adapt the IRF to the pulse, and then returns true.
bool follow_pulse_width(Instrument& instrument, std::span<const double> decay, const Broadening& found, IrfAge age,
                        const SpectrumOptions& options, Log& log);

/// Gives the IRF the slow rise of a decay that has one, as an acceptor's or a perpendicular channel's, and returns
/// true.
bool follow_slow_rise(Instrument& instrument, std::span<const double> decay, const SpectrumOptions& options, Log& log);

/// What no mixture of lifetimes explains is the IRF's doing, and grows to the doubt of an estimated one.
double shape_doubt_of(Instrument instrument, std::span<const double> decay, SpectrumOptions options);

/// Null unless the shift changes evenly across the field, and `may_map`. Warns of other differences between its parts.
std::shared_ptr<const ShiftMap> fit_field_shift(Instrument instrument, const FieldDecays& field, bool may_map,
                                                Log& log);

/// The fraction of the photons that are scattered light, where that explains a lack of fit; else 0. An earlier IRF or a
/// shorter tau1 can hide it, so it is sought with the shift free.
double find_scatter(Instrument instrument, std::span<const double> fine_decay, double shortest_ns);

}  // namespace annflim
