#include "deploy/render/canvas.h"

#include <plutovg/plutovg.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "deploy/core/interval.h"

namespace annflim {
namespace embedded {
std::string_view font();
}
namespace {

/// One for each thread, since it caches its glyphs.
plutovg_font_face_t* font_face() {
  thread_local const std::unique_ptr<plutovg_font_face_t, decltype(&plutovg_font_face_destroy)> face(
      plutovg_font_face_load_from_data(embedded::font().data(), embedded::font().size(), 0, nullptr, nullptr),
      plutovg_font_face_destroy);
  if (!face) throw std::runtime_error("the built-in font cannot be opened");
  return face.get();
}

float narrow(double value) { return static_cast<float>(value); }

IndexRange dots_within(double low, double high, size_t size) {
  const auto inside = [&](double edge) {
    return static_cast<size_t>(std::clamp(std::round(edge), 0.0, static_cast<double>(size)));
  };
  return {inside(low), std::max(inside(low), inside(high))};
}

}  // namespace

double text_width(std::string_view text, double size) {
  const std::string valid = utf8::replace_invalid(text);
  return plutovg_font_face_text_extents(font_face(), narrow(size), valid.data(), static_cast<int>(valid.size()),
                                        PLUTOVG_TEXT_ENCODING_UTF8, nullptr);
}

Canvas::Canvas(Raster& target) : target_(target), canvas_(nullptr, plutovg_canvas_destroy) {
  plutovg_surface_t* surface =
      plutovg_surface_create_for_data(&target.pixels[0].red, static_cast<int>(target.width),
                                      static_cast<int>(target.height), static_cast<int>(target.width * sizeof(Rgb)));
  canvas_.reset(plutovg_canvas_create(surface));
  plutovg_surface_destroy(surface);
  plutovg_canvas_set_line_join(canvas_.get(), PLUTOVG_LINE_JOIN_ROUND);
}

void Canvas::set_colour(Rgb colour) {
  // PlutoVG's pixels start with blue, and a raster's with red.
  const auto share = [](uint8_t level) { return static_cast<float>(level) / 255; };
  plutovg_canvas_set_rgba(canvas_.get(), share(colour.blue), share(colour.green), share(colour.red),
                          share(colour.opacity));
}

void Canvas::fill(Box box, Rgb colour) {
  set_colour(colour);
  plutovg_canvas_fill_rect(canvas_.get(), narrow(box.left), narrow(box.top), narrow(box.width), narrow(box.height));
}

void Canvas::line(std::span<const Point> points, Stroke stroke) {
  const std::array dashes{narrow(4 * stroke.width), narrow(2.5 * stroke.width)};
  set_colour(stroke.colour);
  plutovg_canvas_set_line_width(canvas_.get(), narrow(stroke.width));
  plutovg_canvas_set_dash(canvas_.get(), 0, dashes.data(), stroke.dashed ? 2 : 0);
  for (const Point& point : points)
    (&point == points.data() ? plutovg_canvas_move_to : plutovg_canvas_line_to)(canvas_.get(), narrow(point.x),
                                                                                narrow(point.y));
  plutovg_canvas_stroke(canvas_.get());
}

void Canvas::dot(Point centre, double radius, Rgb colour) {
  set_colour(colour);
  plutovg_canvas_circle(canvas_.get(), narrow(centre.x), narrow(centre.y), narrow(radius));
  plutovg_canvas_fill(canvas_.get());
}

void Canvas::image(Box box, const Raster& raster) {
  // Rows that repeat are copied, which takes a fraction of a texture's time.
  const IndexRange columns = dots_within(box.left, box.right(), target_.width);
  const IndexRange rows = dots_within(box.top, box.bottom(), target_.height);
  const auto source_of = [](size_t dot, size_t dots, size_t pixels) { return (2 * dot + 1) * pixels / (2 * dots); };
  std::vector<size_t> sources(columns.size());
  for (size_t x = 0; x < sources.size(); ++x) sources[x] = source_of(x, sources.size(), raster.width);
  for (size_t y = 0; y < rows.size() && !sources.empty(); ++y) {
    Rgb* row = &target_.at(columns.begin, rows.begin + y);
    const size_t source = source_of(y, rows.size(), raster.height);
    if (y > 0 && source == source_of(y - 1, rows.size(), raster.height)) {
      std::copy_n(row - target_.width, sources.size(), row);
    } else {
      std::ranges::transform(sources, row,
                             [line = &raster.pixels[source * raster.width]](size_t x) { return line[x]; });
    }
  }
}

void Canvas::text(Point at, std::string_view text, TextStyle style) {
  const std::string valid = utf8::replace_invalid(text);
  set_colour(style.colour);
  plutovg_canvas_set_font(canvas_.get(), font_face(), narrow(style.size));
  plutovg_canvas_translate(canvas_.get(), narrow(std::round(at.x)), narrow(std::round(at.y)));
  if (style.upward) plutovg_canvas_rotate(canvas_.get(), narrow(-std::numbers::pi / 2));
  plutovg_canvas_fill_text(canvas_.get(), valid.data(), static_cast<int>(valid.size()), PLUTOVG_TEXT_ENCODING_UTF8,
                           narrow(-text_width(text, style.size) * static_cast<int>(style.align) / 2),
                           narrow(std::round(TextStyle::kBaseline * style.size)));
  plutovg_canvas_reset_matrix(canvas_.get());
}

}  // namespace annflim
