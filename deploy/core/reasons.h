#pragma once

#include "deploy/core/status.h"

/// The bits of the map `reasons`, which tells what a status has no bit for. Each also sets the nearest of those.
/// Result files store these numbers, so they never change.
namespace annflim::reason {

constexpr uint8_t kClipped = 1;            ///< With status::kAtLimit.
constexpr uint8_t kOutsideSemicircle = 2;  ///< With status::kAtLimit.
constexpr uint8_t kOnlyBackground = 4;     ///< With status::kTooDim.

constexpr std::array<status::Bit, 3> kBits{{
    {kClipped, "clipped", "with clipped counts"},
    {kOutsideSemicircle, "outside_semicircle", "clearly outside the semicircle"},
    {kOnlyBackground, "only_background", "of the dim ones with nothing but background"},
}};

}  // namespace annflim::reason
