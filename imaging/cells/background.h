#pragma once

#include "imaging/common/volume.h"

namespace annflim::imaging {

/// Each pixel's median over some frames.
Volume median_frame(const Volume& frames);

/// 2.5 sigmas of the frames' noise around the background, and at least 1.5% of that background.
float usual_threshold(const Volume& frames, const Volume& background);

}  // namespace annflim::imaging
