#pragma once

#include <vector>

#include "deploy/phasor/phasor.h"

namespace annflim {

/// What shapes a donor's trajectory, beside its lifetime.
struct TrajectorySettings {
  double fretting = 1;  ///< The fraction of the donors that have an acceptor.
  Phasor autofluorescence;
  double autofluorescence_weight = 0;  ///< Its photons, over those of the donors without FRET.
};

/// Where a donor's phasor lies at each FRET efficiency (Digman et al., Biophys. J. 94, L14, 2008).
class FretTrajectory {
 public:
  FretTrajectory(double donor_tau_ns, const TrajectorySettings& settings, double omega_per_ns);

  Phasor at(double efficiency) const;
  /// Beyond it the quenched donors are so dim that the trajectory turns back, and two efficiencies look alike.
  double most_efficiency() const;
  /// That of the nearest point. It goes on below 0, since clipping would lend a pure donor FRET.
  PhasorReading efficiency(Phasor point) const;

 private:
  double donor_tau_ns_;
  TrajectorySettings settings_;
  double omega_per_ns_;
  std::vector<Phasor> knots_;
};

}  // namespace annflim
