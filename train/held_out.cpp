#include "train/held_out.h"

#include <cmath>

#include "deploy/core/statistics.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/network/network_estimator.h"
#include "synth/simulator.h"

namespace annflim {

std::vector<HeldOutFigure> measure_held_out(const Model& model, ThreadPool& pool) {
  constexpr size_t kHistograms = 8192;
  const size_t levels = model.photons.fixed() ? 1 : 9;
  const NetworkEstimator network(model);
  std::vector<HeldOutFigure> figures;
  for (size_t level = 0; level < levels; ++level) {
    const double photons = std::round(model.photons.low *
                                      std::pow(model.photons.high / model.photons.low, static_cast<double>(level) / 8));
    // No training seed reaches this high.
    const uint64_t seed = ~model.seed - level;
    const Histograms drawn =
        Simulator(model.instrument, model.ranges, seed)
            .draw({0, kHistograms}, 1, HammersleySet(model.ranges, {photons, photons}, kHistograms, seed));
    const Maps maps = fit_all(network, model.instrument.window, drawn.view(), pool);
    for (const auto& [quantity, has_sigma] : maps.outputs()) {
      if (quantity == Quantity::kAmplitude || !drawn.truth.has(quantity)) continue;
      const std::span<const float> truth = drawn.truth.value(quantity);
      if (std::ranges::min(truth) == std::ranges::max(truth)) continue;
      Moments errors;
      Moments scores;
      for (size_t index = 0; index < kHistograms; ++index) {
        errors.add(maps.value(quantity)[index] - truth[index]);
        if (has_sigma) scores.add((maps.value(quantity)[index] - truth[index]) / maps.sigma(quantity)[index]);
      }
      figures.push_back({quantity, photons, errors.rms(), errors.mean(), regression_slope(truth, maps.value(quantity)),
                         has_sigma ? std::optional(scores.rms()) : std::nullopt});
    }
  }
  return figures;
}

}  // namespace annflim
