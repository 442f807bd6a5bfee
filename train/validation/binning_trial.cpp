#include "train/validation/binning_trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/spatial/adaptive/reduced_image.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

struct HeldBack {
  size_t pixel;
  double photons, mean_delay;
};

/// In the pixels of the sample, since telling that from its surroundings is no test.
std::vector<HeldBack> held_back(Cube& whole, Cube& some, IndexRange window, const PixelLabels& labels,
                                ThreadPool& pool) {
  const Reduction reduction(pooled_decay(whole, pool, labels.outside()), window, nullptr);
  const ReducedImage all(whole, labels, reduction, pool);
  const ReducedImage mapped(some, labels, reduction, pool);
  const std::vector<float> nearby = photons_nearby(all.photons, pool);
  const double least = photon_weighted_median(nearby) / 4;
  std::vector<HeldBack> others;
  for (size_t pixel = 0; pixel < nearby.size(); ++pixel) {
    const double photons = all.photons.sums[pixel].photons - mapped.photons.sums[pixel].photons;
    if (photons > 0.5 && nearby[pixel] >= least && !all.photons.is_masked(pixel))
      others.push_back(
          {pixel, photons, (all.photons.sums[pixel].delay[0] - mapped.photons.sums[pixel].delay[0]) / photons});
  }
  return others;
}

/// By the map's ranks, so that neither its scale nor its outliers count. A pixel without a value has the middle one.
double variance_explained(std::span<const float> map, std::span<const HeldBack> others) {
  std::vector<float> sorted;
  for (const HeldBack& own : others) {
    if (std::isfinite(map[own.pixel])) sorted.push_back(map[own.pixel]);
  }
  std::ranges::sort(sorted);
  double photons = 0;
  double ranks = 0;
  double delays = 0;
  double rank_squares = 0;
  double delay_squares = 0;
  double products = 0;
  for (const HeldBack& own : others) {
    const double rank = std::isfinite(map[own.pixel])
                            ? static_cast<double>(std::ranges::lower_bound(sorted, map[own.pixel]) - sorted.begin())
                            : static_cast<double>(sorted.size()) / 2;
    photons += own.photons;
    ranks += own.photons * rank;
    delays += own.photons * own.mean_delay;
    rank_squares += own.photons * rank * rank;
    delay_squares += own.photons * own.mean_delay * own.mean_delay;
    products += own.photons * rank * own.mean_delay;
  }
  const double covariance = products - ranks * delays / photons;
  const double variances = (rank_squares - ranks * ranks / photons) * (delay_squares - delays * delays / photons);
  return covariance > 0 && variances > 0 ? covariance * covariance / variances : 0;
}

}  // namespace

const BinningTrial::Row& BinningTrial::best_square() const {
  return *std::ranges::max_element(squares, {}, &Row::explained);
}

BinningTrial try_binning(Cube& whole, Cube& some, Plan plan, const PixelLabels& labels, ThreadPool& pool) {
  const std::vector<HeldBack> others = held_back(whole, some, plan.instrument.window, labels, pool);
  BinningTrial trial{.chance = threshold::kSigmas * threshold::kSigmas / static_cast<double>(others.size() + 1)};
  plan.outputs = {{Quantity::kTauMean}};
  for (const size_t radius : {0, 1, 2, 3, 4, 6, 9}) {
    plan.pixels = {.bin_radius = radius, .min_photons = 0, .is_threshold_given = true};
    Maps maps = fit_image(some, plan, labels, pool).maps;
    trial.squares.push_back({std::to_string(radius), variance_explained(maps.value(Quantity::kTauMean), others)});
    if (&trial.best_square() != &trial.squares.back()) continue;
    trial.maps.clear();
    trial.maps.push_back(std::move(maps));
  }
  plan.pixels = {.min_photons = 0, .is_threshold_given = true, .bins_adaptively = true};
  plan.outputs.push_back({Quantity::kRawPhotons});
  const Maps& maps = trial.maps.emplace_back(fit_image(some, plan, labels, pool).maps);
  trial.adaptive = {"auto", variance_explained(maps.value(Quantity::kTauMean), others)};
  return trial;
}

}  // namespace annflim
