#pragma once

#include <cmath>

namespace annflim {

/// A point of the phasor plot, or a step in it.
struct Phasor {
  double g = 0, s = 0;

  /// On the universal semicircle.
  static Phasor of_lifetime(double tau_ns, double omega_per_ns) {
    const double g = 1 / (1 + std::pow(omega_per_ns * tau_ns, 2));
    return {g, g * omega_per_ns * tau_ns};
  }

  Phasor operator+(Phasor other) const { return {g + other.g, s + other.s}; }
  Phasor operator-(Phasor other) const { return {g - other.g, s - other.s}; }
  Phasor operator*(double factor) const { return {g * factor, s * factor}; }
  double dot(Phasor other) const { return g * other.g + s * other.s; }
  double cross(Phasor other) const { return g * other.s - s * other.g; }
  double length() const { return std::sqrt(dot(*this)); }
};

struct PhasorCovariance {
  double gg = 0, gs = 0, ss = 0;

  /// Of a quantity with this gradient.
  double variance_along(Phasor by) const { return by.g * by.g * gg + 2 * by.g * by.s * gs + by.s * by.s * ss; }
  double determinant() const { return gg * ss - gs * gs; }
};

/// What is read off the plot at one point.
struct PhasorReading {
  double value;
  Phasor gradient;
  /// From the point to the nearest one that the model can give.
  Phasor miss;
};

}  // namespace annflim
