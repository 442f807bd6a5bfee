#pragma once

#include <span>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/io/cube.h"

// The measured and the fitted decay of a few pixels.
namespace annflim {

/// `pixels` ascend.
std::vector<double> sum_of_pixels(Cube& cube, std::span<const size_t> pixels);

/// In the window, the sum of the decays that the pixels' own estimates describe, with this many photons. Empty for
/// maps that leave a parameter open.
std::vector<double> curve_of_pixels(const Maps& maps, const Instrument& instrument, const Ranges& bounds,
                                    std::span<const size_t> pixels, double photons);

}  // namespace annflim
