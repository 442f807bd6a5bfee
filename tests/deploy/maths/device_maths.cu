// Only compiled: it keeps the per-pixel maths within what nvcc accepts in a kernel.
#include <cmath>

#include "deploy/maths/tables.h"

namespace annflim::device {

using Real = float;
#include "deploy/maths/scalar_lane-inl.h"
// The lane comes first.
#include "deploy/maths/all-inl.h"

__global__ void fit_pixel(FitTables<float> tables, ClosedFormTables<float> closed, const float* counts, float* out) {
  using L = Layout<2, true, false>;
  BoundedSearch<L> search{};
  search.restart(true, {0, 1, 0.5F, 0.1F, 0});
  while (!search.advance(tables, cost_equations(tables, Mixture<L>(tables, search.trial), counts, counts[0]))) {
  }
  const Mixture<L> mixture(tables, search.best);
  out[0] =
      estimates_of(tables, mixture, Uncertainty<L>(tables, mixture, counts, counts[0]), counts[0]).tau_mean_ns.sigma;
  out[1] = lifetime_from_ratio(closed, {{counts[0], counts[1]}}).tau_mean_ns.value;
  out[2] = phasor(closed, {{counts[0], counts[1], counts[2]}}).tau_mean_ns.value;
  out[3] = lifetimes_from_moments(closed, {{counts[0], counts[1], counts[2], counts[3]}}).tau_mean_ns.value;
}

}  // namespace annflim::device
