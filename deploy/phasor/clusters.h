#pragma once

#include <vector>

#include "deploy/core/maps.h"
#include "deploy/phasor/phasor.h"

namespace annflim {

struct PhasorCluster {
  double weight = 0;  ///< Its fraction of the photons.
  Phasor centre;
  PhasorCovariance spread;

  /// Of its part of the mixture, less a constant.
  double log_density(Phasor point) const;
};

/// A Gaussian mixture of the pixels' g and s, weighted by their photons, by expectation maximisation. The shortest
/// phase lifetime comes first. None if no pixel has a phasor.
std::vector<PhasorCluster> find_clusters(const Maps& maps, size_t count);

}  // namespace annflim
