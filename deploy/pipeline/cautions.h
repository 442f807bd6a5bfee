#pragma once

#include "deploy/core/log.h"
#include "deploy/pipeline/summary.h"

namespace annflim {

/// Warns where the pixels are too dim, or too bright, for the numbers to mean what they seem to.
void caution_on_photons(const AnalysisPlan& plan, const PixelSettings& pixels, const Summary& summary, Log& log);

/// Pile-up shortens lifetimes and leaves almost no misfit, so this goes by the count rate of the brightest pixels.
void caution_on_pile_up(const CubeInfo& data, const Settings& settings, const ImageFit& fit, Log& log);

}  // namespace annflim
