#pragma once

#include "deploy/core/interval.h"
#include "deploy/core/maps.h"
#include "deploy/render/plot.h"

namespace annflim {

/// How many pixels have each value of a map.
Plot histogram_plot(const Maps& maps, Quantity quantity, Interval range);
/// By default, the range holds nearly all pixels.
Picture draw_histogram(const Maps& maps, Quantity quantity, std::optional<Interval> range, const std::string& title);
/// Dim pixels count here as much as bright ones.
Interval histogram_range(std::span<const float> values);
/// As steps, with the pixels outside the range left out.
std::vector<Point> histogram_steps(std::span<const float> values, Interval range, size_t cells);

/// The sizes in a phasor plot, in dots.
struct PhasorLayout {
  double cell = 4;
  double text_size = 20;

  /// The g and s at some fractions of the picture's width and height.
  Point phasor_at(Point fraction) const;
};

/// What is drawn over a phasor plot, in g and s.
struct PhasorMarks {
  struct Label {
    Point at;
    std::string text;
    Rgb colour = kInk;
  };

  std::vector<Series> lines;
  std::vector<Label> labels;
};

/// The photons in those cells of a phasor plot that have any.
struct PhasorCloud {
  std::vector<double> g, s, photons;
};

PhasorCloud phasor_cloud(const Maps& maps);

struct InkedPhasor {
  Rgb colour;
  Point pooled;
  PhasorCloud cloud;  ///< May be empty.
};

/// Several samples in one plot, each in its colour.
Drawing phasors_in(Box box, std::span<const InkedPhasor> samples, double omega_per_ns, const std::string& title,
                   double text_size);

/// The density of the pixels' g and s, under the semicircle of single lifetimes.
Picture draw_phasor(const Maps& maps, double omega_per_ns, const std::string& title, const PhasorMarks& marks = {},
                    PhasorLayout layout = {});

}  // namespace annflim
