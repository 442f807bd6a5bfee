#include "deploy/render/colour_map.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace annflim {
namespace {

struct Oklch {
  double lightness, chroma, hue_degrees;
};

// A parabola runs through each scale's start, middle and end.
constexpr std::array<std::array<Oklch, 3>, ColourMap::kNames.size()> kPaths{{
    {{{0.58, 0.21, 272}, {0.84, 0.17, 152}, {0.66, 0.23, 22}}},
    {{{0.28, 0.13, 312}, {0.60, 0.10, 195}, {0.93, 0.19, 103}}},
    {{{0.14, 0.06, 285}, {0.56, 0.20, 368}, {0.98, 0.09, 465}}},
    {{{0.0, 0.0, 0}, {0.5, 0.0, 0}, {1.0, 0.0, 0}}},
}};

/// Björn Ottosson's published transform from Oklab to linear sRGB.
std::array<double, 3> to_linear_rgb(Oklch colour) {
  const double angle = colour.hue_degrees * std::numbers::pi / 180;
  const double a = colour.chroma * std::cos(angle);
  const double b = colour.chroma * std::sin(angle);
  const double l = std::pow(colour.lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(colour.lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(colour.lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s,
          -1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s,
          -0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s};
}

/// A colour that a screen cannot show gives up chroma, and keeps its lightness and hue.
Rgb to_screen(Oklch colour) {
  std::array<double, 3> linear = to_linear_rgb(colour);
  while (colour.chroma > 1e-3 && (std::ranges::min(linear) < 0 || std::ranges::max(linear) > 1)) {
    colour.chroma -= 1e-3;
    linear = to_linear_rgb(colour);
  }
  const auto encode = [](double value) {
    value = std::clamp(value, 0.0, 1.0);
    return static_cast<uint8_t>(
        std::lround(255 * (value < 0.0031308 ? 12.92 * value : 1.055 * std::pow(value, 1 / 2.4) - 0.055)));
  };
  return {encode(linear[0]), encode(linear[1]), encode(linear[2])};
}

}  // namespace

ColourMap::ColourMap(std::string_view name) {
  // Finding the colours that a screen can show takes as long as drawing a small map.
  thread_local std::array<std::optional<decltype(colours_)>, kNames.size()> known;
  const auto index = std::ranges::find(kNames, name) - kNames.begin();
  if (const auto& colours = known.at(index)) {
    colours_ = *colours;
    return;
  }
  const std::array<Oklch, 3>& path = kPaths.at(index);
  for (size_t step = 0; step < kSteps; ++step) {
    const double t = static_cast<double>(step) / (kSteps - 1);
    const auto along = [&](double Oklch::* part) {
      return (1 - t) * (1 - 2 * t) * path[0].*part + 4 * t * (1 - t) * path[1].*part + t * (2 * t - 1) * path[2].*part;
    };
    colours_[step] = to_screen({along(&Oklch::lightness), along(&Oklch::chroma), along(&Oklch::hue_degrees)});
  }
  known.at(index) = colours_;
}

}  // namespace annflim
