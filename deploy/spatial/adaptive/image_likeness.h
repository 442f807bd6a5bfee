#pragma once

#include "deploy/spatial/adaptive/reduced_image.h"

namespace annflim {

/// For each pixel from 0 to 1: how far a neighbouring plane or moment may stand for this image there.
///
/// Squares from 3 to 48 pixels wide, and then the whole field, are tested for a change of the delays beyond their
/// noise. The smallest are also tested for a change of the brightness, which shows movement sooner. Pixels that the two
/// images label differently get 0.
std::vector<float> likeness_of(const ReducedImage& own, const ReducedImage& other);

}  // namespace annflim
