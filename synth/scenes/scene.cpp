#include "synth/scenes/scene.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/decay/decay_model.h"
#include "deploy/spatial/adaptive/photon_image.h"
#include "synth/scenes/specimen.h"

namespace annflim {
namespace {

constexpr size_t kDelays = DelaySums::kDelays;
/// The species, and last the detector's dark counts.
using Decays = std::array<std::vector<double>, kSpecies + 1>;

Decays random_decays(Dice& dice) {
  const double period_ns = dice.chance(0.6) ? 12.5 : dice.log_between(10, 50);
  const size_t bins = 32 << dice.random.below(4);
  const double fwhm_ns = dice.log_between(0.05, 0.7);
  Instrument instrument{.axis = {bins, period_ns / static_cast<double>(bins)}, .period_ns = period_ns};
  instrument.window = {0, static_cast<size_t>(dice.between(0.75, 1) * static_cast<float>(bins))};
  if (dice.chance(0.8)) instrument.irf = gaussian_irf(2 * fwhm_ns + dice.between(0, 1.5), fwhm_ns);
  const DecayModel model(instrument);

  const double long_ns = dice.log_between(0.9, 3.2);
  const double short_ns = long_ns * dice.log_between(0.07, 0.35);
  const std::array lifetimes_ns{short_ns, short_ns * dice.between(1.3, 2.6), long_ns, long_ns * dice.between(1.4, 2.6)};
  const double afterpulses = dice.chance(0.5) ? 0 : dice.log_between(0.003, 0.1);
  Decays decays;
  for (size_t species = 0; species < kSpecies; ++species) {
    DecayParameters decay = DecayParameters::single(lifetimes_ns[species]);
    decay.background = afterpulses;
    decays[species] = model.shape(decay);
  }
  decays.back().assign(model.bins(), 1 / static_cast<double>(model.bins()));
  return decays;
}

/// Draws the DelaySums of one decay's photons.
class PhotonSource {
 public:
  PhotonSource(std::span<const double> decay, std::span<const float> weights) {
    double earlier = decay[0];
    for (size_t quantile = 0, bin = 0; quantile < kQuantiles; ++quantile) {
      while (earlier < (static_cast<double>(quantile) + 0.5) / kQuantiles && bin + 1 < decay.size())
        earlier += decay[++bin];
      for (size_t k = 0; k < kDelays; ++k) {
        photons_[quantile][k] = weights[k * decay.size() + bin];
        mean_[k] += photons_[quantile][k] / kQuantiles;
      }
    }
  }

  void add(float expected_photons, Dice& dice, DelaySums& drawn, DelaySums& expected) const {
    if (expected_photons < 1e-4F) return;
    float count = 0;
    if (expected_photons < 60) {
      dice.random.poisson(expected_photons, 1, &count, 1);
    } else {
      count = std::max(std::round(expected_photons + std::sqrt(expected_photons) * dice.normal()), 0.0F);
    }
    // A few photons, scaled up, have the variance of many.
    const float picked = std::min(count, 12.0F);
    const float scale = std::sqrt(count / std::max(picked, 1.0F));
    for (int photon = 0; photon < static_cast<int>(picked); ++photon) {
      const auto& delays = photons_[dice.random.next() % kQuantiles];
      for (size_t k = 0; k < kDelays; ++k) drawn.delay[k] += scale * (delays[k] - mean_[k]);
    }
    drawn.photons += count;
    expected.photons += expected_photons;
    for (size_t k = 0; k < kDelays; ++k) {
      drawn.delay[k] += count * mean_[k];
      expected.delay[k] += expected_photons * mean_[k];
    }
  }

 private:
  static constexpr size_t kQuantiles = 512;

  std::array<std::array<float, kDelays>, kQuantiles> photons_{};
  std::array<float, kDelays> mean_{};
};

/// A scene is a small part of an image, so the pooled decay is near its own but not the same.
std::vector<double> pooled_decay_around(const Emission& emission, const Decays& decays, Dice& dice) {
  const float spread = dice.log_between(0.05, 0.8);
  std::vector<double> pooled(decays[0].size());
  for (size_t species = 0; species < kSpecies; ++species) {
    const double light =
        1e3 * std::reduce(emission[species].begin(), emission[species].end()) * std::exp(spread * dice.normal());
    for (size_t bin = 0; bin < pooled.size(); ++bin) pooled[bin] += light * decays[species][bin];
  }
  return pooled;
}

Scene attempt_scene(size_t side, Dice& dice) {
  constexpr double kScoredPixels = 900;
  const Emission emission = random_specimen(side, dice);
  PixelField light(side * side);
  for (const PixelField& field : emission) std::ranges::transform(light, field, light.begin(), std::plus());
  // The geometric mean, weighted by the light's root, is hardly moved by empty surroundings or by bright specks.
  double log_sum = 0;
  double weight = 1e-9;
  for (const float own : light) {
    log_sum += std::sqrt(own) * std::log(own + 1e-9F);
    weight += std::sqrt(own);
  }
  const auto typical = static_cast<float>(std::exp(log_sum / weight));
  const float photons = dice.chance(0.85) ? dice.log_between(1.5, 400) : dice.log_between(0.2, 10'000);
  const float dark_photons = dice.chance(0.5) ? 0 : photons * dice.log_between(0.002, 0.15);

  const Decays decays = random_decays(dice);
  const std::vector<float> weights = delay_weights(pooled_decay_around(emission, decays, dice));
  Scene scene{{side, side, std::vector<DelaySums>(side * side)}, std::vector<DelaySums>(side * side)};
  for (size_t species = 0; species < decays.size(); ++species) {
    const PhotonSource source(decays[species], weights);
    for (size_t pixel = 0; pixel < light.size(); ++pixel) {
      source.add(species < kSpecies ? photons * emission[species][pixel] / typical : dark_photons, dice,
                 scene.image.sums[pixel], scene.expected[pixel]);
    }
  }

  // Hot pixels of a detector.
  for (size_t left = dice.chance(0.05) ? 8 : 0; left > 0; --left) {
    const size_t pixel = dice.random.below(light.size());
    PhotonSource(decays.back(), weights)
        .add(photons * dice.log_between(1, 20), dice, scene.image.sums[pixel], scene.expected[pixel]);
  }
  if (dice.chance(0.08)) {
    for (const uint32_t object : large_objects(side, dice)) scene.image.zones.push_back(object > 0 ? 1 : 0);
  }
  PixelField chances(light.size());
  for (size_t pixel = 0; pixel < light.size(); ++pixel) {
    const float fraction = std::min(4 * light[pixel] / typical, 1.0F);
    chances[pixel] = scene.image.is_masked(pixel) || fraction < 0.1F ? 0 : fraction * fraction;
  }
  const double thinning = kScoredPixels / std::max<double>(std::reduce(chances.begin(), chances.end()), kScoredPixels);
  for (uint32_t pixel = 0; pixel < light.size(); ++pixel) {
    if (dice.chance(thinning * chances[pixel])) scene.scored.push_back(pixel);
  }
  return scene;
}

}  // namespace

Scene random_scene(size_t side, uint64_t seed, uint64_t number) {
  Dice dice(seed, number);
  while (true) {
    if (Scene scene = attempt_scene(side, dice); scene.scored.size() >= std::min<size_t>(side * side / 10, 600))
      return scene;
  }
}

}  // namespace annflim
