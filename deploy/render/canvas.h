#pragma once

#include <memory>

#include "deploy/render/surface.h"

struct plutovg_canvas;

namespace annflim {

/// Draws into a raster, with anti-aliasing.
class Canvas : public Surface {
 public:
  /// The raster must outlive it.
  explicit Canvas(Raster& target);

  void fill(Box box, Rgb colour) override;
  void line(std::span<const Point> points, Stroke stroke) override;
  void dot(Point centre, double radius, Rgb colour) override;
  void image(Box box, const Raster& raster) override;
  void text(Point at, std::string_view text, TextStyle style) override;

 private:
  void set_colour(Rgb colour);

  Raster& target_;
  std::unique_ptr<plutovg_canvas, void (*)(plutovg_canvas*)> canvas_;
};

}  // namespace annflim
