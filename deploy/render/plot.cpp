#include "deploy/render/plot.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace annflim {
namespace {

using Align = TextStyle::Align;

class Scale {
 public:
  Scale(const Plot& plot, const Axis& axis, double Point::* coordinate) : is_log_(axis.is_log), ticks_(axis.ticks) {
    Interval seen{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
    for (const Series& series : plot.series) {
      for (const Point& point : series.points) {
        if (std::isfinite(warped(point.*coordinate)))
          seen = {std::min(seen.low, point.*coordinate), std::max(seen.high, point.*coordinate)};
      }
    }
    const Interval around_logs = seen.span() >= 0 ? Interval{seen.low / 1.15, seen.high * 1.15} : Interval{1, 10};
    range_ = axis.range.value_or(is_log_ ? around_logs : round_outward(seen));
  }

  /// 0 and 1 at the ends.
  double fraction(double value) const {
    return (warped(value) - warped(range_.low)) / (warped(range_.high) - warped(range_.low));
  }
  std::vector<Tick> ticks() const {
    if (!ticks_.empty()) return ticks_;
    return is_log_ && range_.high > 4 * range_.low ? log_ticks(range_) : linear_ticks(range_);
  }

 private:
  double warped(double value) const { return is_log_ ? std::log(value) : value; }

  bool is_log_;
  std::vector<Tick> ticks_;
  Interval range_;
};

/// The part of a segment that lies within the unit square, as fractions of its length.
Interval visible_part(Point from, Point to) {
  Interval part{0, 1};
  for (const auto coordinate : {&Point::x, &Point::y}) {
    const double way = to.*coordinate - from.*coordinate + 1e-30;
    const double low = (-1e-6 - from.*coordinate) / way;
    const double high = (1 + 1e-6 - from.*coordinate) / way;
    part = {std::max(part.low, std::min(low, high)), std::min(part.high, std::max(low, high))};
  }
  return part;
}

void draw_series(const Series& series, const Scale& x, const Scale& y, Box area, Surface& surface) {
  const auto placed = [&](Point from, Point to, double part) {
    return Point{area.left + area.width * std::lerp(from.x, to.x, part),
                 area.bottom() - area.height * std::lerp(from.y, to.y, part)};
  };
  std::vector<Point> run;
  const auto end_run = [&] {
    if (run.size() > 1) surface.line(run, series.stroke);
    run.clear();
  };
  Point last{std::nan(""), 0};
  for (const Point& point : series.points) {
    const Point next{x.fraction(point.x), y.fraction(point.y)};
    const Interval part =
        series.has_line && std::isfinite(last.x + last.y + next.x + next.y) ? visible_part(last, next) : Interval{1, 0};
    if (part.span() > 0) {
      if (run.empty()) run.push_back(placed(last, next, part.low));
      run.push_back(placed(last, next, part.high));
    }
    if (part.span() <= 0 || part.high < 1) end_run();
    if (series.dot_radius > 0 && std::isfinite(next.x + next.y) && visible_part(next, next).span() > 0) {
      surface.dot(placed(next, next, 0), series.dot_radius, series.stroke.colour);
    }
    last = next;
  }
  end_run();
}

void draw_legend(const Plot& plot, Box area, double size, Surface& surface) {
  double y = area.top + size;
  for (const Series& series : plot.series) {
    if (series.name.empty()) continue;
    const bool is_beside = plot.legend_width > 0;
    const double x = area.right() + (is_beside ? 1.6 : -1.4) * size;
    if (series.has_line) surface.segment({x - 0.8 * size, y}, {x + 0.8 * size, y}, series.stroke);
    if (series.dot_radius > 0) surface.dot({x, y}, series.dot_radius, series.stroke.colour);
    const double fitting =
        is_beside ? std::min((plot.legend_width - 2) * size / text_width(series.name, 1), size) : size;
    surface.text({x + (is_beside ? 1.2 : -1.2) * size, y}, series.name,
                 {fitting, is_beside ? Align::kStart : Align::kEnd});
    y += 1.3 * size;
  }
}

}  // namespace

Box plot_area(const Plot& plot, Box box, double text_size) {
  const double above = (plot.title.empty() ? 0.8 : 2.2) * text_size;
  return {box.left + 4.8 * text_size, box.top + above, box.width - (6.2 + plot.legend_width) * text_size,
          box.height - above - 3.4 * text_size};
}

void draw_plot(const Plot& plot, Box box, double text_size, Surface& surface) {
  const Box area = plot_area(plot, box, text_size);
  const Scale x(plot, plot.x, &Point::x);
  const Scale y(plot, plot.y, &Point::y);
  const auto across = [&](double value) { return area.left + area.width * std::clamp(x.fraction(value), 0.0, 1.0); };
  if (const auto band = plot.shaded_x)
    surface.fill({across(band->low), area.top, across(band->high) - across(band->low), area.height}, {238, 242, 246});

  // Without a grid, its lines shrink to marks.
  const Stroke grid{plot.has_grid ? Rgb{222, 222, 222} : kInk, text_size / 14};
  const Point reach = plot.has_grid ? Point{area.width, area.height} : Point{-0.25 * text_size, -0.25 * text_size};
  for (const Tick& tick : x.ticks()) {
    surface.segment({across(tick.value), area.bottom() - reach.y}, {across(tick.value), area.bottom()}, grid);
    surface.text({across(tick.value), area.bottom() + text_size}, tick.label, {0.9 * text_size, Align::kMiddle});
  }
  for (const Tick& tick : y.ticks()) {
    const double level = area.bottom() - area.height * y.fraction(tick.value);
    surface.segment({area.left, level}, {area.left + reach.x, level}, grid);
    surface.text({area.left - 0.4 * text_size, level}, tick.label, {0.9 * text_size, Align::kEnd});
  }
  // The first series ends up on top.
  std::for_each(plot.series.rbegin(), plot.series.rend(),
                [&](const Series& series) { draw_series(series, x, y, area, surface); });
  surface.frame(area, {kInk, text_size / 14});
  if (plot.has_legend) draw_legend(plot, area, text_size, surface);
  surface.text({area.left + area.width / 2, box.top + text_size}, plot.title, {1.05 * text_size, Align::kMiddle});
  surface.text({area.left + area.width / 2, area.bottom() + 2.4 * text_size}, plot.x.label,
               {text_size, Align::kMiddle});
  surface.text({box.left + 0.8 * text_size, area.top + area.height / 2}, plot.y.label,
               {text_size, Align::kMiddle, kInk, true});
}

Picture picture_of(Plot plot, double width, double height, double text_size) {
  return {width, height, [=, plot = std::move(plot)](Surface& surface) {
            draw_plot(plot, {0, 0, width, height}, text_size, surface);
          }};
}

}  // namespace annflim
