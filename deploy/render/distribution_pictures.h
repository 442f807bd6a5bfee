#pragma once

#include "deploy/core/interval.h"
#include "deploy/core/maps.h"
#include "deploy/render/plot.h"

namespace annflim {

/// How many pixels have each value of a map.
Plot histogram_plot(const Maps& maps, Quantity quantity, Interval range);
Picture draw_histogram(const Maps& maps, Quantity quantity, Interval range, const std::string& title);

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

/// The density of the pixels' g and s, under the semicircle of single lifetimes.
Picture draw_phasor(const Maps& maps, double omega_per_ns, const std::string& title, const PhasorMarks& marks = {},
                    PhasorLayout layout = {});

}  // namespace annflim
