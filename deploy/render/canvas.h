#pragma once

#include "deploy/render/surface.h"

namespace annflim {

/// Draws into a raster, with anti-aliasing.
class Canvas : public Surface {
 public:
  /// The raster must outlive it.
  explicit Canvas(Raster& target) : target_(target) {}

  void fill(Box box, Rgb colour) override;
  void line(std::span<const Point> points, Stroke stroke) override;
  void dot(Point centre, double radius, Rgb colour) override;
  void image(Box box, const Raster& raster) override;
  void text(Point at, std::string_view text, TextStyle style) override;

 private:
  Raster& target_;
};

}  // namespace annflim
