#pragma once

#include <span>
#include <string_view>

#include "deploy/render/surface.h"

namespace annflim {

/// Paints shapes of one colour into a raster, with anti-aliasing. What lies outside it is cut off.
class ShapePainter {
 public:
  ShapePainter(Raster& target, Rgb colour) : target_(target), colour_(colour) {}

  void polygon(std::span<const Point> corners);
  void disc(Point centre, double radius);
  /// With round joins and flat ends.
  void stroke(std::span<const Point> points, double width);
  /// From `start` on the baseline, in the font that is built in.
  void letters(Point start, std::string_view text, double size, bool upward);

  /// `coverage` is of 255.
  void blend(int row, int first_column, int columns, int coverage);
  const Raster& target() const { return target_; }

 private:
  Raster& target_;
  Rgb colour_;
};

}  // namespace annflim
