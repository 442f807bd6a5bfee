#pragma once

#include <array>

#include "synth/scenes/shapes.h"

namespace annflim {

/// Two short lifetimes and two long ones. Their mixtures stand for all lifetimes between.
constexpr size_t kSpecies = 4;
/// The light of each species in each pixel, in any unit.
using Emission = std::array<PixelField, kSpecies>;

/// Layers of objects, at whose edges the brightness and the decay change together, alone or not at all.
Emission random_specimen(size_t side, Dice& dice);

}  // namespace annflim
