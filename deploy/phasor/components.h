#pragma once

#include <optional>
#include <span>
#include <vector>

#include "deploy/phasor/phasor.h"

namespace annflim {

/// A pure species: a single lifetime, or any point of the plot.
struct PhasorComponent {
  std::optional<double> tau_ns;
  Phasor point;

  Phasor at(double omega_per_ns) const { return tau_ns ? Phasor::of_lifetime(*tau_ns, omega_per_ns) : point; }
};

/// The fractions of the photons that two or three components have in a phasor, by the law of linear addition. They are
/// not clipped to 0 and 1, which would bias their mean.
class ComponentFractions {
 public:
  /// Throws on components that cannot be told apart.
  ComponentFractions(std::span<const PhasorComponent> components, double omega_per_ns);

  const std::vector<Phasor>& corners() const { return corners_; }
  PhasorReading fraction(size_t component, Phasor point) const;

 private:
  /// To the segment or the triangle.
  Phasor miss(Phasor point) const;
  double linear_fraction(size_t component, Phasor point) const;

  std::vector<Phasor> corners_, gradients_;
};

}  // namespace annflim
