#pragma once

#include <functional>
#include <vector>

#include "deploy/core/random.h"

// The geometry of made-up specimens, on a square of pixels.
namespace annflim {

/// A Random with the distributions that scenes are drawn from.
class Dice {
 public:
  Dice(uint64_t seed, uint64_t stream) : random(seed, stream) {}

  bool chance(double probability) { return random.uniform() < probability; }
  float between(double low, double high) { return static_cast<float>(low + (high - low) * random.uniform()); }
  float log_between(double low, double high);
  float angle();
  float normal();

  Random random;
};

using PixelField = std::vector<float>;

/// Smooth noise with mean 0 and variance 1, whose features are about `size_px` wide.
PixelField smooth_noise(size_t side, float size_px, Dice& dice);
/// The same with features of all sizes, as real tissue has.
PixelField fractal_noise(size_t side, Dice& dice);
void blur(PixelField& field, size_t side, float sigma_px);

/// For each pixel the number of the object that covers it, or 0.
using Objects = std::vector<uint32_t>;

/// Cells, clumps or slabs.
Objects large_objects(size_t side, Dice& dice);
/// Those, or vesicles, rings, filaments, nets or stripes.
Objects any_objects(size_t side, Dice& dice);

}  // namespace annflim
