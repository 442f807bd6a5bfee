#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "deploy/core/outline.h"
#include "deploy/render/raster.h"

namespace annflim {

struct Box {
  double left, top, width, height;

  double right() const { return left + width; }
  double bottom() const { return top + height; }
};

struct Stroke {
  Rgb colour = kInk;
  double width = 1;
  bool dashed = false;
};

struct TextStyle {
  /// Of the size: how far the baseline lies below the middle of the letters.
  static constexpr double kBaseline = 0.36;

  enum class Align : uint8_t { kStart, kMiddle, kEnd };

  double size = 14;
  Align align = Align::kStart;
  Rgb colour = kInk;
  bool upward = false;  ///< Turned to read from bottom to top.
};

/// In the font that is built in.
double text_width(std::string_view text, double size);

/// Something to draw on, so that one plotting code serves PNG and SVG.
class Surface {
 public:
  virtual ~Surface() = default;

  virtual void fill(Box box, Rgb colour) = 0;
  virtual void line(std::span<const Point> points, Stroke stroke) = 0;
  virtual void dot(Point centre, double radius, Rgb colour) = 0;
  /// Stretched over the box, with sharp pixels.
  virtual void image(Box box, const Raster& raster) = 0;
  /// `at` lies on the middle of the letters' height. The text is UTF-8, and is never read as markup.
  virtual void text(Point at, std::string_view text, TextStyle style) = 0;

  void segment(Point from, Point to, Stroke stroke = {}) { line(std::array{from, to}, stroke); }
  void frame(Box box, Stroke stroke = {}) {
    const Point corner{box.left, box.top};
    line(std::array{corner, Point{box.right(), box.top}, Point{box.right(), box.bottom()},
                    Point{box.left, box.bottom()}, corner},
         stroke);
  }
};

}  // namespace annflim
