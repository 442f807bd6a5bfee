#include "deploy/phasor/fret_trajectory.h"

#include <algorithm>

namespace annflim {
namespace {

constexpr double kFirstEfficiency = -1;
constexpr double kEfficiencyStep = 0.02;

double efficiency_of(double knot) { return kFirstEfficiency + knot * kEfficiencyStep; }

}  // namespace

FretTrajectory::FretTrajectory(double donor_tau_ns, const TrajectorySettings& settings, double omega_per_ns)
    : donor_tau_ns_(donor_tau_ns), settings_(settings), omega_per_ns_(omega_per_ns) {
  double farthest = 0;
  for (size_t knot = 0; efficiency_of(static_cast<double>(knot)) < 1; ++knot) {
    const double efficiency = efficiency_of(static_cast<double>(knot));
    const double distance = (at(efficiency) - at(0)).length();
    if (efficiency > 0 && distance < farthest) break;
    if (efficiency > 0) farthest = distance;
    knots_.push_back(at(efficiency));
  }
}

Phasor FretTrajectory::at(double efficiency) const {
  const double free = 1 - settings_.fretting;
  const double quenched = settings_.fretting * (1 - efficiency);
  const double other = settings_.autofluorescence_weight;
  return (Phasor::of_lifetime(donor_tau_ns_, omega_per_ns_) * free +
          Phasor::of_lifetime(donor_tau_ns_ * (1 - efficiency), omega_per_ns_) * quenched +
          settings_.autofluorescence * other) *
         (1 / (free + quenched + other));
}

double FretTrajectory::most_efficiency() const { return efficiency_of(static_cast<double>(knots_.size() - 1)); }

PhasorReading FretTrajectory::efficiency(Phasor point) const {
  PhasorReading nearest{0, {}, {1e9, 0}};
  for (size_t knot = 0; knot + 1 < knots_.size(); ++knot) {
    const Phasor step = knots_[knot + 1] - knots_[knot];
    const double per_square = 1 / std::max(step.dot(step), 1e-18);
    const double fraction = std::clamp(step.dot(point - knots_[knot]) * per_square, 0.0, 1.0);
    const Phasor way = knots_[knot] + step * fraction - point;
    if (way.dot(way) < nearest.miss.dot(nearest.miss))
      nearest = {efficiency_of(static_cast<double>(knot) + fraction), step * (kEfficiencyStep * per_square), way};
  }
  return nearest;
}

}  // namespace annflim
