#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/render/picture.h"

namespace annflim {

struct Tick {
  double value;
  std::string label;
};

/// The largest of 1, 2 and 5 times a power of ten that is not above `most`.
double round_step(double most);

/// Round values inside a range, about `wanted` of them.
std::vector<Tick> linear_ticks(Interval range, int wanted = 5);
std::vector<Tick> log_ticks(Interval range);

/// A range with round ends that holds the given one. It is never empty.
Interval round_outward(Interval range);

/// Okabe and Ito's colours, which colour-blind eyes tell apart.
constexpr std::array<Rgb, 6> kSeriesColours{
    {{213, 94, 0}, {230, 159, 0}, {0, 114, 178}, {86, 180, 233}, {204, 121, 167}, {0, 158, 115}}};

struct Axis {
  std::string label;
  bool is_log = false;
  std::optional<Interval> range;  ///< By default it holds all points.
  std::vector<Tick> ticks;        ///< In place of round values.
};

struct Series {
  std::string name;           ///< Empty to stay out of the legend.
  std::vector<Point> points;  ///< One that is not finite leaves a gap.
  Stroke stroke;
  bool has_line = true;
  double dot_radius = 0;
};

struct Plot {
  std::string title;
  Axis x, y;
  std::vector<Series> series;
  std::optional<Interval> shaded_x;
  bool has_legend = false;
  bool has_grid = true;
  double legend_width = 0;  ///< In text sizes, beside the axes. With 0 the legend lies within them.
};

/// The part of `box` that lies within the axes.
Box plot_area(const Plot& plot, Box box, double text_size);

/// `box` includes the labels. What lies outside an axis's range is cut off.
void draw_plot(const Plot& plot, Box box, double text_size, Surface& surface);

Picture picture_of(Plot plot, double width, double height, double text_size);

}  // namespace annflim
