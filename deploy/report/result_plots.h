#pragma once

#include <span>
#include <string>

#include "deploy/core/table.h"
#include "deploy/decay/instrument.h"
#include "deploy/engine/pixels/image_phasors.h"
#include "deploy/io/results/result_file.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/render/picture.h"
#include "deploy/render/plot.h"

namespace annflim {

struct DecayPlots {
  Plot decay;  ///< The counts, the fit and the IRF, on a log scale.
  Plot residuals;
};

/// time_ns, counts, fitted, residuals and, where there is one, irf. `counts` covers all bins, and `expected` the
/// window.
Curves decay_curves(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected);
bool has_decay(const Curves& curves);

/// They must have a decay.
DecayPlots decay_plots(const Curves& curves);
inline DecayPlots decay_plots(const Instrument& instrument, std::span<const double> counts,
                              std::span<const double> expected) {
  return decay_plots(decay_curves(instrument, counts, expected));
}
/// Above its residuals. `tau_mean_ns` may be NaN.
Picture draw_decay(const Curves& curves, const std::string& title, double tau_mean_ns);

/// The cursors, clusters, components and FRET trajectory of a fit, for its phasor plot.
PhasorMarks phasor_marks(const Plan& plan, const ImagePhasors& phasors);

/// From a table of traces: a plot for each traced column, with a line for each region.
Picture draw_traces(const Table& traces, std::optional<double> stimulus_s, const std::string& title);

}  // namespace annflim
