#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// The bits of a pixel's status; 0 is a good estimate. Result files store these numbers, so they never change.
namespace annflim::status {

constexpr uint8_t kMasked = 1;
constexpr uint8_t kTooDim = 2;
constexpr uint8_t kFailed = 4;
constexpr uint8_t kNotConverged = 8;
constexpr uint8_t kAtLimit = 16;
constexpr uint8_t kUnresolved = 32;
constexpr uint8_t kDimmerThanTrained = 64;
constexpr uint8_t kBrighterThanTrained = 128;

/// With any of these, every estimate of the pixel is NaN.
constexpr uint8_t kNoEstimate = kMasked | kTooDim | kFailed;

struct Bit {
  uint8_t value;
  std::string_view name;
  std::string_view meaning;
};

constexpr std::array<Bit, 8> kBits{{
    {kMasked, "masked", "outside the mask"},
    {kTooDim, "too_dim", "below --min-photons"},
    {kFailed, "failed", "without a solution"},
    {kNotConverged, "not_converged", "not converged"},
    {kAtLimit, "at_limit", "at or past the end of a range"},
    {kUnresolved, "unresolved", "with a component that vanished or merged"},
    {kDimmerThanTrained, "dimmer_than_trained", "dimmer than the model's range"},
    {kBrighterThanTrained, "brighter_than_trained", "brighter than the model's range"},
}};

}  // namespace annflim::status
