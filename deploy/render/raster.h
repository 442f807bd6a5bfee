#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deploy/render/colour_map.h"

namespace annflim {

/// The keyword of the text that a PNG of ours may carry.
constexpr const char* kPngKeyword = "annflim";

constexpr double kMmPerInch = 25.4;

/// Opaque pixels, row after row.
struct Raster {
  size_t width = 0;
  size_t height = 0;
  std::vector<Rgb> pixels;

  Raster(size_t columns, size_t rows, Rgb colour = kWhite)
      : width(columns), height(rows), pixels(columns * rows, colour) {}

  Rgb& at(size_t x, size_t y) { return pixels[y * width + x]; }
  /// `text` is ASCII. A `dpi` of 0 states no printed size.
  std::string to_png(std::string text = "", double dpi = 0) const;
};

}  // namespace annflim
