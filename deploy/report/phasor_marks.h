#pragma once

#include "deploy/engine/pixels/image_phasors.h"
#include "deploy/render/distribution_pictures.h"

namespace annflim {

/// The cursors, clusters, components and FRET trajectory of a fit, for its phasor plot.
PhasorMarks phasor_marks(const Plan& plan, const ImagePhasors& phasors);

}  // namespace annflim
