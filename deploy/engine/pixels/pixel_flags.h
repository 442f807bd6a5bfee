#pragma once

#include <span>

#include "deploy/core/maps.h"

// The reasons for doubt that no estimator sees.
namespace annflim {

/// Flags these pixels, and those whose sums of neighbours hold them.
void flag_clipped(std::span<const size_t> pixels, size_t bin_radius, Maps& maps);

/// No mixture of lifetimes lies outside the universal semicircle. Noise takes half of a pure dye's pixels there, so
/// only those that are three sigmas out are flagged. Does nothing to maps without a phasor.
void flag_outside_semicircle(Maps& maps);

/// Negative inside.
double distance_outside_semicircle(double g, double s);

}  // namespace annflim
