#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace annflim {

/// Of a pixel; 0 is a good estimate.
using Status = uint16_t;

/// Its bits. Result files store these numbers, so they never change.
namespace status {

constexpr Status kMasked = 1;
constexpr Status kTooDim = 2;
constexpr Status kFailed = 4;
constexpr Status kNotConverged = 8;
constexpr Status kAtLimit = 16;
constexpr Status kUnresolved = 32;
constexpr Status kDimmerThanTrained = 64;
constexpr Status kBrighterThanTrained = 128;
constexpr Status kClipped = 256;
constexpr Status kOutsideSemicircle = 512;
constexpr Status kOnlyBackground = 1024;  ///< Beside kTooDim.

/// With any of these, every estimate of the pixel is NaN.
constexpr Status kNoEstimate = kMasked | kTooDim | kFailed;

struct Bit {
  Status value;
  std::string_view name;
  std::string_view meaning;
};

constexpr std::array<Bit, 11> kBits{{
    {kMasked, "masked", "outside the mask"},
    {kTooDim, "too_dim", "too dim to fit"},
    {kFailed, "failed", "without a solution"},
    {kNotConverged, "not_converged", "not converged"},
    {kAtLimit, "at_limit", "at or past the end of a range"},
    {kUnresolved, "unresolved", "with a component that vanished or merged"},
    {kDimmerThanTrained, "dimmer_than_trained", "dimmer than the model's range"},
    {kBrighterThanTrained, "brighter_than_trained", "brighter than the model's range"},
    {kClipped, "clipped", "with clipped counts"},
    {kOutsideSemicircle, "outside_semicircle", "clearly outside the semicircle"},
    {kOnlyBackground, "only_background", "of the dim ones with nothing but background"},
}};

}  // namespace status
}  // namespace annflim
