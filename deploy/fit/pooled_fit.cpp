#include "deploy/fit/pooled_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/core/status.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/fit/pixel_fitter.h"

namespace annflim {

bool PooledFit::succeeded() const { return (maps.status()[0] & status::kNoEstimate) == 0; }

PooledFit fit_pooled(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds) {
  const std::vector<float> histogram(counts.begin(), counts.end());
  ThreadPool caller_only(1);
  PooledFit fit{fit_all(DecayFitter(instrument, {.bounds = bounds, .exact = true}), instrument.window,
                        CountsView::of(histogram, histogram.size()), caller_only)};
  fit.bounds = bounds;
  if (!fit.succeeded()) return fit;
  fit.decay = parameters_at(fit.maps.view(), 0, bounds.components);
  fit.expected = DecayModel(instrument).shape(fit.decay);
  fit.decay_photons = scale_to_counts(instrument, in_window(counts, instrument), fit.expected);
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

int free_parameters(const Ranges& bounds) {
  const auto is_free = [&](Quantity quantity) { return !bounds.of(quantity).fixed(); };
  return 1 + static_cast<int>(std::ranges::count_if(bounds.parameters(), is_free));
}

double scale_to_counts(const Instrument& instrument, std::span<const double> counts, std::span<double> shares) {
  const std::vector<double>& blank = instrument.blank.counts;
  const auto blank_at = [&](size_t bin) { return blank.empty() ? 0 : blank[instrument.window.begin + bin]; };
  // Expectation-maximisation, which without a blank is exact in one step.
  double photons = 1;
  for (int step = 0; step < (blank.empty() ? 1 : 200); ++step) {
    double own = 0;
    double share = 0;
    for (size_t bin = 0; bin < counts.size(); ++bin) {
      if (instrument.is_excluded(instrument.window.begin + bin)) continue;
      const double signal = photons * shares[bin];
      own += step > 0 && blank_at(bin) > 0 ? counts[bin] * signal / (signal + blank_at(bin)) : counts[bin];
      share += shares[bin];
    }
    const double before = std::exchange(photons, own / share);
    if (step > 0 && std::abs(photons - before) < 1e-3 * std::sqrt(photons)) break;
  }
  for (size_t bin = 0; bin < counts.size(); ++bin) shares[bin] = photons * shares[bin] + blank_at(bin);
  return photons;
}

}  // namespace annflim
