#include "imaging/deconvolve/richardson_lucy.h"

#include <algorithm>
#include <cmath>

namespace annflim::imaging {

std::vector<double> iterate(Stepper& stepper, const Iterating& how, const Progress& progress) {
  const size_t most = how.iterations.value_or(kMostOwnIterations);
  std::vector<double> divergences;
  double leap = 0;
  double last_g_squared = 0;
  for (size_t small_gains = 0; divergences.size() < most && (how.iterations || small_gains < 2);) {
    const StepSums sums = stepper.step(static_cast<float>(leap));
    if (how.is_accelerated && last_g_squared > 0) leap = std::clamp(sums.g_times_last / last_g_squared, 0.0, 0.999);
    last_g_squared = sums.g_squared;
    const bool gains_little = !divergences.empty() && sums.divergence >= (1 - kLeastGain) * divergences.back();
    small_gains = gains_little ? small_gains + 1 : 0;
    divergences.push_back(sums.divergence);
    if (progress) progress(static_cast<double>(divergences.size()) / static_cast<double>(most));
  }
  if (progress) progress(1);
  return divergences;
}

}  // namespace annflim::imaging
