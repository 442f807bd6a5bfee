#pragma once

#include <nlohmann/json_fwd.hpp>

#include "deploy/viewer/scenes/scene.h"

// What the page draws over the map. Points are x, y, x, y...

namespace annflim {

/// Each region's name and rings, and the pixel by which --leave-out names it. Regions that the phasor has chosen are no
/// places, and have none.
nlohmann::ordered_json outlines_json(const Scene& scene);

/// The way of each track's centre, up to the image that is shown.
nlohmann::ordered_json trails_json(const Scene& scene);

}  // namespace annflim
