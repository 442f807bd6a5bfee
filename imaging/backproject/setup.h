#pragma once

#include <filesystem>

#include "imaging/backproject/projection.h"

namespace annflim::imaging {

struct Sensors {
  std::vector<std::array<double, 3>> places_m;  ///< x, y and z from the image's centre.
  bool has_z = false;
};

/// Columns headed x, y and z, in metres unless the heading names cm or mm; without headings, those columns in order.
Sensors read_sensors(const std::filesystem::path& path);

struct Geometry {
  double sample_rate_hz, sound_speed_m_per_s, extent_m;
  size_t size;

  double pixel_m() const { return extent_m / static_cast<double>(size); }
  /// Of a pixel's centre along any axis.
  double place_m(double index) const { return (index + 0.5) * pixel_m() - extent_m / 2; }
};

/// `signals` has a row for each sensor. They are filtered as 2 p - 2 t dp/dt if `filters`.
BackProjection pose_projection(const Volume& signals, const Sensors& sensors, const Geometry& geometry, bool filters);

/// The fraction of the sensors whose recording lasts until sound from the image's centre has come.
double fraction_in_reach(const Sensors& sensors, const Geometry& geometry, size_t samples);

}  // namespace annflim::imaging
