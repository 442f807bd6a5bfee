#pragma once

#include "imaging/backproject/setup.h"

namespace annflim::imaging {

/// An evenly heated ball, which a ring of sensors sees as a disc.
struct Source {
  double x_m, y_m, radius_m;
};

struct AcousticPhantom {
  std::vector<Source> sources;
  Sensors sensors;
  Volume signals;
};

/// Two points and a disc within a ring of sensors. Their pressure is the wave equation's, by formula.
AcousticPhantom acoustic_phantom(const Geometry& geometry, size_t sensor_count);

/// How far the centre of the bright pixels around a source lies from it, in pixels.
double misplacement(const Volume& image, const Source& source, const Geometry& geometry);

}  // namespace annflim::imaging
