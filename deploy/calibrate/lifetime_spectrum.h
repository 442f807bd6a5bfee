#pragma once

#include <span>
#include <vector>

#include "deploy/decay/instrument.h"

namespace annflim {

/// A decay as a non-negative sum of many lifetimes and a background. Any image is such a sum, however mixed, so what
/// it cannot explain is the instrument's doing. Two exponentials fitted to a mixed image would invent a shift.
struct LifetimeSpectrum {
  std::vector<double> tau_ns;
  std::vector<double> photons;  ///< Of each lifetime, in the window.
  double background_photons = 0;
  double scattered_photons = 0;
  std::vector<double> expected;  ///< The counts in the window.
  double deviance = 0;
};

struct SpectrumOptions {
  double shortest_ns = 0;  ///< 0 for the shortest that the instrument tells from a shift.
  bool with_scatter = false;
};

/// The columns of a spectrum over the window: each lifetime, the background, and scattered light if it has that.
std::vector<double> spectrum_shapes(const Instrument& instrument, const SpectrumOptions& options,
                                    std::vector<double>& tau_ns);

struct ShapeFit {
  std::vector<double> amounts;
  std::vector<double> expected;
  double chi_square = 0;
};
/// Weighted non-negative least squares. `counts` and `variance` cover the window.
ShapeFit fit_shapes(const Instrument& instrument, std::span<const double> shapes, std::span<const double> counts,
                    std::span<const double> variance, std::span<const double> similar_amounts = {});

/// `counts` covers all bins.
LifetimeSpectrum fit_spectrum(const Instrument& instrument, std::span<const double> counts,
                              const SpectrumOptions& options = {});

struct ShiftFit {
  double shift_ns;
  double sigma_ns;
  SpectrumOptions options;  ///< Of the spectrum that it was fitted with.
};

/// The IRF's shift that suits the counts best. Searches around the shift that lines up the two rising edges.
ShiftFit fit_shift(const Instrument& instrument, std::span<const double> counts, const SpectrumOptions& options = {});

/// The same where the instrument's shift is nearly right already.
ShiftFit refine_shift(const Instrument& instrument, std::span<const double> counts,
                      const SpectrumOptions& options = {});

/// The same for a sample of which nothing is known. A lifetime far below the sample's would look like an earlier IRF,
/// and soak up any flaw in the IRF's flank, so the spectrum ends at half of the shortest that the data support.
ShiftFit fit_first_shift(Instrument instrument, std::span<const double> counts, SpectrumOptions options);

}  // namespace annflim
