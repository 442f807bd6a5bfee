#pragma once

#include "deploy/core/maps.h"

namespace annflim {

/// Fills fret_efficiency, 1 - tau_mean / donor, and its sigma where tau_mean has one.
inline void add_fret_efficiency(double donor_tau_ns, size_t pixels, const MapsView& maps) {
  const auto per_ns = static_cast<float>(1 / donor_tau_ns);
  const float* sigma = maps.sigma[Quantity::kTauMean];
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    maps.set(Quantity::kFretEfficiency, pixel, 1 - maps.value[Quantity::kTauMean][pixel] * per_ns,
             sigma != nullptr ? sigma[pixel] * per_ns : kNoValue);
  }
}

}  // namespace annflim
