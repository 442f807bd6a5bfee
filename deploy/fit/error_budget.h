#pragma once

#include <array>
#include <string_view>

#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// The independent parts of one quantity's sigma.
struct ErrorBudget {
  double photons = 0, shift = 0, irf = 0, irf_shape = 0, blank = 0;

  struct Part {
    std::string_view name, meaning;
    double sigma;
  };
  std::array<Part, 5> parts() const;
  Part largest() const;
  double total() const;
};

/// For each map of the fit, by first-order propagation. A shift that was fitted follows the IRF's noise, and so takes
/// up much of it. `instrument` is the fit's.
PerQuantity<ErrorBudget> error_budget(const Instrument& instrument, const PooledFit& fit);

/// The correlation of two of its estimates, from photon noise.
double correlation(const Instrument& instrument, const PooledFit& fit, Quantity a, Quantity b);

}  // namespace annflim
