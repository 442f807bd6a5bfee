#include "deploy/render/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "deploy/core/interval.h"
#include "deploy/render/shapes.h"

namespace annflim {
namespace {

/// Visits the parts of a line that its dashes cover.
template <class Visit>
void for_each_dash(std::span<const Point> points, double dash_length, double gap_length, Visit visit) {
  std::vector<Point> dash(points.begin(), points.begin() + (points.empty() ? 0 : 1));
  double to_next_change = dash_length;
  for (size_t index = 1; index < points.size(); ++index) {
    const Point from = points[index - 1];
    const Point to = points[index];
    const double length = std::hypot(to.x - from.x, to.y - from.y);
    if (!std::isfinite(length)) continue;
    while (to_next_change < length) {
      const bool is_end = !dash.empty();
      const double fraction = to_next_change / length;
      dash.push_back({std::lerp(from.x, to.x, fraction), std::lerp(from.y, to.y, fraction)});
      if (is_end) visit(std::exchange(dash, {}));
      to_next_change += is_end ? gap_length : dash_length;
    }
    to_next_change -= length;
    if (!dash.empty()) dash.push_back(to);
  }
  visit(dash);
}

IndexRange dots_within(double low, double high, size_t size) {
  const auto inside = [&](double edge) {
    return static_cast<size_t>(std::clamp(std::round(edge), 0.0, static_cast<double>(size)));
  };
  return {inside(low), std::max(inside(low), inside(high))};
}

}  // namespace

void Canvas::fill(Box box, Rgb colour) {
  ShapePainter(target_, colour)
      .polygon(std::array{Point{box.left, box.top}, Point{box.right(), box.top}, Point{box.right(), box.bottom()},
                          Point{box.left, box.bottom()}});
}

void Canvas::line(std::span<const Point> points, Stroke stroke) {
  ShapePainter painter(target_, stroke.colour);
  const auto draw = [&](std::span<const Point> part) { painter.stroke(part, stroke.width); };
  if (stroke.dashed) {
    for_each_dash(points, 4 * stroke.width, 2.5 * stroke.width, draw);
  } else {
    draw(points);
  }
}

void Canvas::dot(Point centre, double radius, Rgb colour) { ShapePainter(target_, colour).disc(centre, radius); }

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
  const double before = text_width(text, style.size) * static_cast<int>(style.align) / 2;
  const double below = std::round(TextStyle::kBaseline * style.size);
  const Point anchor{std::round(at.x), std::round(at.y)};
  const Point start =
      style.upward ? Point{anchor.x + below, anchor.y + before} : Point{anchor.x - before, anchor.y + below};
  ShapePainter(target_, style.colour).letters(start, text, style.size, style.upward);
}

}  // namespace annflim
