#include "deploy/phasor/components.h"

#include <algorithm>

#include "deploy/core/error.h"

namespace annflim {

ComponentFractions::ComponentFractions(std::span<const PhasorComponent> components, double omega_per_ns) {
  constexpr double kLeastDistance = 0.005;
  for (const PhasorComponent& component : components) corners_.push_back(component.at(omega_per_ns));
  const size_t count = corners_.size();
  for (size_t k = 0; k < count; ++k) {
    // A fraction grows across the opposite side: it is a barycentric coordinate.
    const Phasor next = corners_[(k + 1) % count];
    const Phasor side = corners_[(k + count - 1) % count] - next;
    const Phasor across = count == 2 ? corners_[k] - next : Phasor{-side.s, side.g};
    const double height = across.dot(corners_[k] - next);
    if (!(std::abs(height) > kLeastDistance * across.length()))
      bad_call("--phasor-components lie {}, so their fractions cannot be told apart",
               count == 2 ? "on one point" : "on one line");
    gradients_.push_back(across * (1 / height));
  }
}

double ComponentFractions::linear_fraction(size_t component, Phasor point) const {
  return 1 + gradients_[component].dot(point - corners_[component]);
}

Phasor ComponentFractions::miss(Phasor point) const {
  bool is_inside = corners_.size() == 3;
  Phasor least{1e9, 0};
  for (size_t k = 0; k < corners_.size(); ++k) {
    is_inside &= linear_fraction(k, point) >= 0;
    const Phasor side = corners_[(k + 1) % corners_.size()] - corners_[k];
    const Phasor way =
        corners_[k] + side * std::clamp(side.dot(point - corners_[k]) / side.dot(side), 0.0, 1.0) - point;
    if (way.dot(way) < least.dot(least)) least = way;
  }
  return is_inside ? Phasor() : least;
}

PhasorReading ComponentFractions::fraction(size_t component, Phasor point) const {
  return {linear_fraction(component, point), gradients_[component], miss(point)};
}

}  // namespace annflim
