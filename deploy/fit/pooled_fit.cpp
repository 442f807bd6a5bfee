#include "deploy/fit/pooled_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/status.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/fit/pixel_fitter.h"

namespace annflim {

bool PooledFit::succeeded() const { return (maps.status()[0] & status::kNoEstimate) == 0; }

PooledFit fit_pooled(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds) {
  const std::vector<float> histogram(counts.begin(), counts.end());
  ThreadPool caller_only(1);
  PooledFit fit{fit_all(DecayFitter(instrument, {.bounds = bounds, .exact = true}), instrument.window,
                        CountsView::of(histogram, histogram.size()), caller_only)};
  if (!fit.succeeded()) return fit;
  fit.decay = parameters_at(fit.maps.view(), 0, bounds.components);
  fit.expected = DecayModel(instrument).shape(fit.decay);
  for (double& count : fit.expected) count *= fit.photons();
  return fit;
}

Ranges widest_bounds(const Instrument& instrument, int components) {
  // Beside other components, one as long as the window cannot be told from background.
  const double longest_ns = instrument.window_ns().span() * (components == 1 ? 4 : 1);
  Ranges bounds{.components = components, .background = {0, 1}};
  bounds.tau_ns.fill({std::max(instrument.axis.bin_width_ns / 2, 1e-4), longest_ns});
  return bounds;
}

DecayParameters parameters_at(const MapsView& maps, size_t pixel, int components) {
  DecayParameters decay{.components = components};
  for (size_t index = 0; index < kQuantityCount; ++index) {
    if (const float* map = maps.value.items[index]) decay.set(static_cast<Quantity>(index), map[pixel]);
  }
  return decay;
}

double poisson_deviance(std::span<const double> counts, std::span<const double> expected) {
  double half = 0;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    const double mean = std::max(expected[bin], 1e-9);
    half += mean - counts[bin] + (counts[bin] > 0 ? counts[bin] * std::log(counts[bin] / mean) : 0);
  }
  return 2 * half;
}

}  // namespace annflim
