#pragma once

#include "deploy/diagnostics/log.h"
#include "deploy/report/summary.h"

namespace annflim {

/// Warns where the pixels are too dim, or too bright, for the numbers to mean what they seem to.
void check_photons(const Plan& plan, const Summary& summary, Log& log);

/// Warns where `--min-photons` cuts through the sample and not between it and the dark: its brightest specks are left,
/// and their lifetime need not be the sample's. A threshold above the usual one is taken to be meant.
void check_threshold(const Maps& maps, const PixelSettings& pixels, Log& log);

/// Pile-up shortens lifetimes and leaves almost no lack of fit, so this goes by the count rate of the brightest pixels.
void check_pile_up(const CubeInfo& data, const Request& request, const Result& fit, Log& log);

}  // namespace annflim
