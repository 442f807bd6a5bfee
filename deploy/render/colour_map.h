#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace annflim {

struct alignas(4) Rgb {
  uint8_t red = 0, green = 0, blue = 0;
  uint8_t opacity = 255;
  bool operator==(const Rgb&) const = default;
};

constexpr Rgb kWhite{255, 255, 255};
constexpr Rgb kInk{30, 30, 30};

/// Colour scales with even perceived steps: each is a smooth path through the Oklab colour space.
class ColourMap {
 public:
  /// `spectrum` changes hue and hardly its lightness, which leaves brightness free to show the photons.
  /// The others rise in lightness, so they also read in grey and to colour-blind eyes.
  static constexpr std::array<std::string_view, 4> kNames{"spectrum", "meadow", "ember", "grey"};

  explicit ColourMap(std::string_view name = kNames[0]);

  /// For a fraction from 0 to 1, dimmed by a factor from 0 to 1.
  Rgb at(float fraction, float brightness = 1) const {
    const Rgb colour = colours_[static_cast<size_t>(fraction * (kSteps - 0.01F))];
    const auto dim = [factor = static_cast<unsigned>(brightness * 256)](uint8_t value) {
      return static_cast<uint8_t>(value * factor / 256);
    };
    return {dim(colour.red), dim(colour.green), dim(colour.blue)};
  }

 private:
  static constexpr size_t kSteps = 256;
  std::array<Rgb, kSteps> colours_;
};

}  // namespace annflim
