#include "deploy/render/canvas.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace annflim {

Canvas::Canvas(size_t width, size_t height, Rgb background)
    : width_(width), height_(height), pixels_(width * height, background), font_(std::make_unique<Font>()) {}

void Canvas::blend(ptrdiff_t x, ptrdiff_t y, Rgb colour, double coverage) {
  if (x < 0 || y < 0 || x >= static_cast<ptrdiff_t>(width_) || y >= static_cast<ptrdiff_t>(height_) || coverage <= 0)
    return;
  Rgb& pixel = at(x, y);
  const auto mix = [&](uint8_t old, uint8_t added) {
    return static_cast<uint8_t>(std::lround(old + (added - old) * std::min(coverage, 1.0)));
  };
  pixel = {mix(pixel.red, colour.red), mix(pixel.green, colour.green), mix(pixel.blue, colour.blue)};
}

void Canvas::fill(Box box, Rgb colour) {
  const auto inside = [](double edge, size_t size) {
    return static_cast<size_t>(std::clamp(std::round(edge), 0.0, static_cast<double>(size)));
  };
  for (size_t y = inside(box.top, height_); y < inside(box.bottom(), height_); ++y) {
    for (size_t x = inside(box.left, width_); x < inside(box.right(), width_); ++x) at(x, y) = colour;
  }
}

void Canvas::stroke_piece(Point from, Point to, Stroke stroke, double travelled) {
  const double reach = stroke.width / 2 + 1;
  const Point way{to.x - from.x, to.y - from.y};
  const double length = std::max(std::hypot(way.x, way.y), 1e-9);
  for (auto y = std::lround(std::min(from.y, to.y) - reach); y <= std::lround(std::max(from.y, to.y) + reach); ++y) {
    for (auto x = std::lround(std::min(from.x, to.x) - reach); x <= std::lround(std::max(from.x, to.x) + reach); ++x) {
      const Point offset{static_cast<double>(x) + 0.5 - from.x, static_cast<double>(y) + 0.5 - from.y};
      const double along = std::clamp((offset.x * way.x + offset.y * way.y) / length, 0.0, length);
      if (stroke.dashed && std::fmod(travelled + along, 6 * stroke.width) > 3.5 * stroke.width) continue;
      const double distance = std::hypot(offset.x - way.x * along / length, offset.y - way.y * along / length);
      blend(x, y, stroke.colour, stroke.width / 2 + 0.5 - distance);
    }
  }
}

void Canvas::line(std::span<const Point> points, Stroke stroke) {
  double travelled = 0;
  for (size_t index = 1; index < points.size(); ++index) {
    stroke_piece(points[index - 1], points[index], stroke, travelled);
    travelled += std::hypot(points[index].x - points[index - 1].x, points[index].y - points[index - 1].y);
  }
}

void Canvas::dot(Point centre, double radius, Rgb colour) { stroke_piece(centre, centre, {colour, 2 * radius}, 0); }

void Canvas::text(Point at, std::string_view text, TextStyle style) {
  const auto start = std::lround(-text_width(text, style.size) * static_cast<int>(style.align) / 2);
  const auto baseline = std::lround(0.36 * style.size);
  font_->draw(text, style.size, [&](int x, int y, uint8_t coverage) {
    const auto along = start + x;
    const auto across = baseline + y;
    blend(std::lround(at.x) + (style.upward ? across : along), std::lround(at.y) + (style.upward ? -along : across),
          style.colour, coverage / 255.0);
  });
}

std::string Canvas::to_png() const {
  static_assert(sizeof(Rgb) == 3);
  struct Writer {
    png_structp png = png_create_write_struct(
        PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* message) { throw std::runtime_error(message); },
        nullptr);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
  } writer;
  if (writer.info == nullptr) throw std::bad_alloc();
  std::string file;
  const auto append = [](png_structp png, png_bytep bytes, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(bytes), count);
  };
  png_set_write_fn(writer.png, &file, append, [](png_structp) {});
  png_set_IHDR(writer.png, writer.info, width_, height_, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // A search for repeats in a noisy map finds none, and takes as long as the fit. Runs of equal pixels are enough.
  // With few of those, packing would save a quarter of the file for a tenth of the whole command's time.
  size_t repeats = 0;
  constexpr size_t kStep = 61;
  for (size_t pixel = 1; pixel < pixels_.size(); pixel += kStep)
    repeats += pixels_[pixel] == pixels_[pixel - 1] ? kStep : 0;
  const bool packs = 2 * repeats > pixels_.size();
  png_set_filter(writer.png, PNG_FILTER_TYPE_BASE, packs ? PNG_FILTER_SUB | PNG_FILTER_UP : PNG_FILTER_NONE);
  png_set_compression_level(writer.png, packs ? Z_BEST_SPEED : Z_NO_COMPRESSION);
  png_set_compression_strategy(writer.png, Z_RLE);
  png_write_info(writer.png, writer.info);
  for (size_t y = 0; y < height_; ++y) {
    const Rgb* row = &pixels_[y * width_];
    // An enlarged map repeats its rows, but for the colour bar on the right.
    if (packs && y > 0) {
      const bool is_repeat = std::memcmp(row, row - width_, width_ / 2 * sizeof(Rgb)) == 0;
      png_set_filter(writer.png, PNG_FILTER_TYPE_BASE, is_repeat ? PNG_FILTER_UP : PNG_FILTER_SUB);
    }
    png_write_row(writer.png, &row->red);
  }
  png_write_end(writer.png, nullptr);
  return file;
}

}  // namespace annflim
