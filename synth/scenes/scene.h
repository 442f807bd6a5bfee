#pragma once

#include "deploy/spatial/adaptive/photon_image.h"

namespace annflim {

/// A made-up specimen, recorded by a made-up instrument, for the guide to learn from.
struct Scene {
  PhotonImage image;
  std::vector<DelaySums> expected;
  std::vector<uint32_t> scored;  ///< Some pixels of the sample, as against its empty surroundings.
};

/// It depends on the seed and its number alone.
Scene random_scene(size_t side, uint64_t seed, uint64_t number);

}  // namespace annflim
