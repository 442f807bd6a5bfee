#include "deploy/render/shapes.h"

#include <freetype/freetype.h>
#include <freetype/ftoutln.h>
#include <freetype/ftstroke.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>
#include <stdexcept>

namespace annflim {
namespace embedded {
std::string_view font();
}
namespace {

void check(FT_Error error) {
  if (error != 0) throw std::runtime_error("a picture cannot be drawn: FreeType's error " + std::to_string(error));
}

/// FreeType's objects serve one thread at a time.
class FreeType {
 public:
  FreeType() {
    check(FT_Init_FreeType(&library));
    check(FT_New_Memory_Face(library, reinterpret_cast<const FT_Byte*>(embedded::font().data()),
                             static_cast<FT_Long>(embedded::font().size()), 0, &face));
    check(FT_Stroker_New(library, &stroker));
  }
  FreeType(const FreeType&) = delete;
  FreeType& operator=(const FreeType&) = delete;
  ~FreeType() {
    FT_Stroker_Done(stroker);
    FT_Done_FreeType(library);
  }

  /// Visits each letter's outline, with its distance from the first. Returns their width. All are in the font's units.
  template <class Visit>
  double for_each_letter(std::string_view text, Visit visit) {
    double pen = 0;
    for (const char32_t letter : utf8::utf8to32(utf8::replace_invalid(text))) {
      check(FT_Load_Char(face, letter, FT_LOAD_NO_SCALE));
      visit(face->glyph->outline, pen);
      pen += static_cast<double>(face->glyph->advance.x);
    }
    return pen;
  }

  FT_Library library = nullptr;
  FT_Face face = nullptr;
  FT_Stroker stroker = nullptr;
};

struct LockedFreeType {
  std::unique_lock<std::recursive_mutex> lock;
  FreeType* own;

  FreeType* operator->() const { return own; }
};

/// One for all threads, since MinGW frees a thread's variables before it runs their destructors.
LockedFreeType freetype() {
  static std::recursive_mutex mutex;
  static FreeType own;
  return {std::unique_lock(mutex), &own};
}

/// In 64ths of a dot, and no further out than FreeType draws.
FT_Pos fixed(double dots) {
  constexpr double kFarthest = 200'000;
  return std::lround(64 * std::fmin(std::fmax(dots, -kFarthest), kFarthest));
}
FT_Vector fixed(Point point) { return {fixed(point.x), fixed(point.y)}; }

void paint(FT_Outline& outline, ShapePainter& painter) {
  FT_Raster_Params how{};
  how.flags = FT_RASTER_FLAG_AA | FT_RASTER_FLAG_DIRECT | FT_RASTER_FLAG_CLIP;
  how.clip_box = {0, 0, static_cast<FT_Pos>(painter.target().width), static_cast<FT_Pos>(painter.target().height)};
  how.user = &painter;
  how.gray_spans = [](int row, int count, const FT_Span* spans, void* user) {
    for (const FT_Span& span : std::span(spans, count))
      static_cast<ShapePainter*>(user)->blend(row, span.x, span.len, span.coverage);
  };
  check(FT_Outline_Render(freetype()->library, &outline, &how));
}

/// An outline with room of its own.
class Path : public FT_Outline {
 public:
  Path(size_t most_points, size_t most_contours) : FT_Outline{} {
    check(FT_Outline_New(library_, most_points, static_cast<FT_Int>(most_contours), this));
  }
  /// One closed contour.
  Path(std::span<const Point> corners, int curve_tag) : Path(corners.size(), 1) {
    std::ranges::transform(corners, points, [](Point corner) { return fixed(corner); });
    std::fill_n(tags, corners.size(), curve_tag);
    contours[0] = n_points - 1;
  }
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;
  ~Path() { FT_Outline_Done(library_, this); }

 private:
  FT_Library library_ = freetype()->library;
};

}  // namespace

double text_width(std::string_view text, double size) {
  return freetype()->for_each_letter(text, [](const FT_Outline&, double) {}) * size / freetype()->face->units_per_EM;
}

void ShapePainter::blend(int row, int first_column, int columns, int coverage) {
  const int fraction = (coverage * colour_.opacity + 127) / 255;
  const std::span dots(&target_.at(first_column, row), columns);
  if (fraction == 255) {
    std::ranges::fill(dots, colour_);
    return;
  }
  const auto mixed = [&](int under, int over) {
    return static_cast<uint8_t>((under * (255 - fraction) + over * fraction + 127) / 255);
  };
  for (Rgb& dot : dots) {
    dot = {mixed(dot.red, colour_.red), mixed(dot.green, colour_.green), mixed(dot.blue, colour_.blue),
           mixed(dot.opacity, 255)};
  }
}

void ShapePainter::polygon(std::span<const Point> corners) {
  Path path(corners, FT_CURVE_TAG_ON);
  paint(path, *this);
}

void ShapePainter::disc(Point centre, double radius) {
  // Parabolas that touch the sides of the polygon around it.
  std::array<Point, 12> corners{};
  const double half_turn = std::numbers::pi / corners.size();
  const double reach = radius / std::cos(half_turn);
  for (size_t index = 0; index < corners.size(); ++index) {
    const double angle = static_cast<double>(2 * index + 1) * half_turn;
    corners.at(index) = {centre.x + reach * std::cos(angle), centre.y + reach * std::sin(angle)};
  }
  Path path(corners, FT_CURVE_TAG_CONIC);
  paint(path, *this);
}

void ShapePainter::stroke(std::span<const Point> points, double width) {
  // An outline holds 32,767 points, and a join takes up to a dozen.
  constexpr size_t kSegmentsAtOnce = 1024;
  const LockedFreeType held = freetype();
  FT_Stroker stroker = held->stroker;
  for (size_t first = 0; first + 1 < points.size(); first += kSegmentsAtOnce) {
    FT_Stroker_Set(stroker, fixed(width / 2), FT_STROKER_LINECAP_BUTT, FT_STROKER_LINEJOIN_ROUND, 0);
    FT_Vector at = fixed(points[first]);
    check(FT_Stroker_BeginSubPath(stroker, &at, 1));
    bool has_moved = false;
    for (const Point point : points.subspan(first + 1, std::min(kSegmentsAtOnce, points.size() - first - 1))) {
      FT_Vector next = fixed(point);
      has_moved |= next.x != at.x || next.y != at.y;
      check(FT_Stroker_LineTo(stroker, &next));
    }
    if (!has_moved) continue;
    check(FT_Stroker_EndSubPath(stroker));
    FT_UInt point_count = 0;
    FT_UInt contour_count = 0;
    check(FT_Stroker_GetCounts(stroker, &point_count, &contour_count));
    Path path(point_count, contour_count);
    path.n_points = path.n_contours = 0;
    FT_Stroker_Export(stroker, &path);
    paint(path, *this);
  }
}

void ShapePainter::letters(Point start, std::string_view text, double size, bool upward) {
  const double dots_per_unit = size / freetype()->face->units_per_EM;
  freetype()->for_each_letter(text, [&](FT_Outline& letter, double pen) {
    for (FT_Vector& point : std::span(letter.points, letter.n_points)) {
      const double along = (pen + static_cast<double>(point.x)) * dots_per_unit;
      const double above = static_cast<double>(point.y) * dots_per_unit;
      point = fixed(upward ? Point{start.x - above, start.y - along} : Point{start.x + along, start.y - above});
    }
    paint(letter, *this);
  });
}

}  // namespace annflim
