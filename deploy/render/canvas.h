#pragma once

#include <memory>
#include <string>
#include <vector>

#include "deploy/render/font.h"
#include "deploy/render/surface.h"

namespace annflim {

/// A picture in memory.
class Canvas : public Surface {
 public:
  Canvas(size_t width, size_t height, Rgb background = kWhite);

  size_t width() const { return width_; }
  size_t height() const { return height_; }
  Rgb& at(size_t x, size_t y) { return pixels_[y * width_ + x]; }

  void fill(Box box, Rgb colour) override;
  void line(std::span<const Point> points, Stroke stroke) override;
  void dot(Point centre, double radius, Rgb colour) override;
  void text(Point at, std::string_view text, TextStyle style) override;
  double text_width(std::string_view text, double size) { return font_->draw(text, size); }

  std::string to_png() const;

 private:
  void blend(ptrdiff_t x, ptrdiff_t y, Rgb colour, double coverage);
  /// A straight piece with round ends. `travelled` places its dashes.
  void stroke_piece(Point from, Point to, Stroke stroke, double travelled);

  size_t width_;
  size_t height_;
  std::vector<Rgb> pixels_;
  std::unique_ptr<Font> font_;
};

}  // namespace annflim
