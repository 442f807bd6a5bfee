#pragma once

#include "deploy/core/interval.h"
#include "deploy/core/maps.h"
#include "deploy/render/canvas.h"

namespace annflim {

/// How many pixels have each value of a map.
Canvas draw_histogram(const Maps& maps, Quantity quantity, Interval range, const std::string& title);

/// The density of the pixels' g and s, under the semicircle of single lifetimes.
Canvas draw_phasor(const Maps& maps, double omega_per_ns, const std::string& title);

}  // namespace annflim
