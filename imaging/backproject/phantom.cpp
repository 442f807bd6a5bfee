#include "imaging/backproject/phantom.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deploy/core/error.h"

namespace annflim::imaging {

AcousticPhantom acoustic_phantom(const Geometry& geometry, size_t sensor_count) {
  const double extent_m = geometry.extent_m;
  const double sample_m = geometry.sound_speed_m_per_s / geometry.sample_rate_hz;
  const double point_m = 2 * std::max(sample_m, geometry.pixel_m());
  if (extent_m > 1e5 * sample_m || extent_m < 40 * point_m)
    bad_call("the phantom needs an image of 80 to 100,000 samples and 80 pixels or more across");
  AcousticPhantom phantom{{{0.21 * extent_m, -0.13 * extent_m, point_m},
                           {-0.3 * extent_m, -0.24 * extent_m, point_m},
                           {-0.08 * extent_m, 0.22 * extent_m, 0.06 * extent_m}},
                          {},
                          {{1, sensor_count, static_cast<size_t>(1.6 * extent_m / sample_m)}}};
  for (size_t sensor = 0; sensor < sensor_count; ++sensor) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(sensor) / static_cast<double>(sensor_count);
    const auto [x_m, y_m, z_m] = phantom.sensors.places_m.emplace_back(
        std::array{0.8 * extent_m * std::cos(angle), 0.8 * extent_m * std::sin(angle), 0.0});
    for (const Source& source : phantom.sources) {
      const double distance_m = std::hypot(x_m - source.x_m, y_m - source.y_m);
      for (size_t sample = 0; sample < phantom.signals.extent.width; ++sample) {
        // p = (R - c t) p0(|R - c t|) / 2 R, with the ball's edge spread over a sample.
        const double ahead_m = distance_m - static_cast<double>(sample) * sample_m;
        phantom.signals.at(0, sensor, sample) += static_cast<float>(
            ahead_m / (4 * distance_m) * std::erfc((std::abs(ahead_m) - source.radius_m) / sample_m));
      }
    }
  }
  return phantom;
}

double misplacement(const Volume& image, const Source& source, const Geometry& geometry) {
  const auto for_each_near = [&](const auto& visit) {
    for (size_t pixel = 0; pixel < image.extent.plane(); ++pixel) {
      const size_t row = pixel / image.extent.width;
      const double dx_m = geometry.place_m(static_cast<double>(pixel % image.extent.width)) - source.x_m;
      const double dy_m = geometry.place_m(static_cast<double>(row)) - source.y_m;
      if (std::hypot(dx_m, dy_m) < 0.12 * geometry.extent_m) visit(dx_m, dy_m, image.values[pixel]);
    }
  };
  float peak = 0;
  for_each_near([&](double, double, float value) { peak = std::max(peak, value); });
  double x_m = 0;
  double y_m = 0;
  double pixels = 0;
  for_each_near([&](double dx_m, double dy_m, float value) {
    if (value < peak / 2) return;
    x_m += dx_m;
    y_m += dy_m;
    ++pixels;
  });
  return std::hypot(x_m, y_m) / pixels / geometry.pixel_m();
}

}  // namespace annflim::imaging
