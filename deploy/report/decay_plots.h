#pragma once

#include <span>

#include "deploy/decay/instrument.h"
#include "deploy/render/plot.h"

namespace annflim {

struct DecayPlots {
  Plot decay;  ///< The counts, the fit and the IRF, on a log scale.
  Plot residuals;
};

/// `counts` covers all bins, and `expected` the window.
DecayPlots decay_plots(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected);

}  // namespace annflim
