#include "deploy/report/result_plots.h"

#include <algorithm>

#include "deploy/render/map_picture.h"

namespace annflim {
namespace {

std::vector<Point> points_of(std::span<const Phasor> phasors) {
  std::vector<Point> points(phasors.size());
  std::ranges::transform(phasors, points.begin(), [](Phasor point) { return Point{point.g, point.s}; });
  return points;
}

void add_classes(const PhasorClasses& classes, PhasorMarks& marks) {
  const std::vector<std::string> names = classes.names();
  size_t label = 0;
  for (const std::vector<Phasor>& border : classes.borders()) {
    const std::vector<Point> ring = points_of(border);
    marks.labels.push_back({std::ranges::max(ring, {}, &Point::y), names[label]});
    marks.lines.push_back({"", ring, {class_colour(++label), 3.5}});
  }
}

void add_components(std::vector<Point> corners, PhasorMarks& marks) {
  for (size_t k = 0; k < corners.size(); ++k)
    marks.labels.push_back({corners[k], std::string(name_of(kPhotonFractions[k]))});
  corners.push_back(corners[0]);
  marks.lines.push_back({"", corners, {kSeriesColours[2], 2.5}, true, 6});
}

void add_trajectory(const FretTrajectory& trajectory, PhasorMarks& marks) {
  const Rgb colour = kSeriesColours[5];
  Series read{"", {}, {colour, 3}};
  Series returning{"", {}, {colour, 2, true}};
  Series steps{"", {}, {colour}, false, 5};
  for (int percent = 0; percent < 100; ++percent) {
    const Phasor phasor = trajectory.at(percent / 100.0);
    const Point point{phasor.g, phasor.s};
    const double beyond = percent - 100 * trajectory.most_efficiency();
    if (beyond > -0.5) returning.points.push_back(point);
    if (beyond > 0.5) continue;
    read.points.push_back(point);
    if (percent % 20 != 0) continue;
    steps.points.push_back(point);
    marks.labels.push_back({{point.x, point.y - 0.065}, fmt::format("{}%", percent), colour});
  }
  marks.lines.insert(marks.lines.end(), {steps, read, returning});
}

}  // namespace

PhasorMarks phasor_marks(const Plan& plan, const ImagePhasors& phasors) {
  PhasorMarks marks;
  add_classes(phasors.of_mask, marks);
  add_classes(phasors.of_regions, marks);
  if (plan.fractions) add_components(points_of(plan.fractions->corners()), marks);
  if (plan.trajectory) add_trajectory(*plan.trajectory, marks);
  return marks;
}

}  // namespace annflim
