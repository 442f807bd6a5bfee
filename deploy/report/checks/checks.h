#pragma once

#include "deploy/diagnostics/log.h"
#include "deploy/engine/source.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Warns where the pixels are too dim, or too bright, for the numbers to mean what they seem to.
void check_photons(const Plan& plan, const Summary& summary, Log& log);

/// Warns where `--min-photons` cuts through the sample and not between it and the dark: its brightest specks are left,
/// and their lifetime need not be the sample's. A threshold above the usual one is taken to be meant.
void check_threshold(const Maps& maps, const PixelSettings& pixels, Log& log);

/// Pile-up shortens lifetimes and leaves almost no lack of fit, so this goes by the count rate of the brightest pixels.
void check_pile_up(const CubeInfo& data, const Request& request, const Result& fit, Log& log);

/// Warns of counts that are clipped, or that are not photons. `decay` is their sum, over all bins, or empty.
void check_counts(const Instrument& instrument, const Request& request, std::span<const double> decay,
                  const Summary& summary, Log& log);

/// Compares the pooled decay with what the instrument and the model can explain. With millions of photons every lack of
/// fit is significant, so the warnings go by its size.
void check_lack_of_fit(const Plan& plan, const Result& fit, Log& log);

/// Warns where no period is known, and one would fit better and change the lifetimes.
void check_period(const Plan& plan, const Request& request, const Result& fit, Log& log);

/// In place of both, for a fit of patterns.
void check_patterns(const Plan& plan, const Result& fit, Log& log);

/// Warns of estimates that rest on a bound, lie where no decay can, or disagree with the pooled fit.
void check_estimates(const Plan& plan, const Result& fit, const Summary& summary, Log& log);

/// Runs every check of a finished fit, and gives the summary their diagnostics. It reads no counts. `whole_decay` is
/// that of all pixels, or empty.
void review(const Request& request, const CubeInfo& data, std::span<const double> whole_decay, const Plan& plan,
            const Result& fit, Summary& summary, Log& log);

}  // namespace annflim
