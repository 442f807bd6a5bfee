#include "train/validation/real_image.h"

#include <cmath>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/status.h"
#include "deploy/pipeline/cautions.h"
#include "deploy/pipeline/fit_job.h"
#include "deploy/pipeline/misfit.h"
#include "deploy/spatial/band_reader.h"
#include "synth/random.h"

namespace annflim {
namespace {

/// Keeps each photon with some probability, which is just what a dimmer sample would have given.
class ThinnedCube : public Cube {
 public:
  ThinnedCube(Cube& whole, double share, uint64_t seed)
      : Cube(whole.info()), whole_(whole), share_(share), seed_(seed) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    CountsView counts = whole_.rows(range, stored_);
    counts.data = counts.visit([&]<class Sample>(const Sample* samples) -> const void* {
      auto* kept = buffer.reserve<Sample>(counts.pixels * counts.bins);
      for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
        // By the pixel's place, since rows are read again for their neighbours.
        Random random(seed_, range.begin * info().width + pixel);
        for (size_t index = pixel * counts.bins; index < (pixel + 1) * counts.bins; ++index) {
          kept[index] = static_cast<Sample>(random.binomial(static_cast<uint32_t>(samples[index]), share_));
        }
      }
      return kept;
    });
    return counts;
  }

 private:
  Cube& whole_;
  double share_;
  uint64_t seed_;
  Buffer stored_;
};

RealImage::Thinned means_of(double share, const ImageFit& network_fit, const ImageFit& mle_fit) {
  const Maps& network = network_fit.maps;
  const Maps& mle = mle_fit.maps;
  Moments photons;
  Moments by_network;
  Moments by_mle;
  for (size_t pixel = 0; pixel < network.pixels(); ++pixel) {
    if (((network.status()[pixel] | mle.status()[pixel]) & status::kNoEstimate) != 0) continue;
    photons.add(network.value(Quantity::kPhotons)[pixel]);
    by_network.add(network.value(Quantity::kTauMean)[pixel]);
    by_mle.add(mle.value(Quantity::kTauMean)[pixel]);
  }
  return {share, photons.mean(), by_network.mean(), by_mle.mean(), network_fit.pooled.value(Quantity::kTauMean)};
}

}  // namespace

RealImage compare_on(const std::filesystem::path& data, const Model& model, const Options& options, uint64_t seed,
                     Log& log) {
  Options with_model = options;
  with_model.set("model", model.name);
  FitJob job(with_model);
  const PreparedImage image = job.prepare(data, log);
  const AnalysisPlan mle{.method = "mle",
                         .instrument = image.plan.instrument,
                         .bounds = model.ranges,
                         .pooled_bounds = image.plan.pooled_bounds,
                         .estimator = std::make_unique<DecayFitter>(image.plan.instrument, FitOptions{model.ranges})};
  Cube& cube = *image.data.cube;
  Settings settings = job.settings();
  RealImage real{image.data.name, image.plan.instrument,
                 fit_image(cube, image.plan, settings, image.labels(), job.pool()),
                 fit_image(cube, mle, settings, image.labels(), job.pool())};
  if (real.network.pooled_pixels < 2 || !real.network.pooled.succeeded())
    bad_data("{} has too few pixels to compare (--bin, --min-photons)", real.name);
  caution_on_threshold(real.network.maps, settings.pixels, log);
  caution_on_photons(image.plan, settings.pixels, summarise(real.name, image.plan, real.network), log);
  caution_on_misfit(image.plan, real.network, log);
  real.warnings = log.warnings();

  const std::span<const float> ours = real.network.maps.value(Quantity::kTauMean);
  const std::span<const float> theirs = real.mle.maps.value(Quantity::kTauMean);
  const double slope = regression_slope(ours, theirs);
  real.correlation = std::copysign(std::sqrt(slope * regression_slope(theirs, ours)), slope);
  Moments close;
  std::vector<uint32_t> fitted(ours.size());
  for (size_t pixel = 0; pixel < ours.size(); ++pixel) {
    if (!std::isfinite(ours[pixel] + theirs[pixel])) continue;
    fitted[pixel] = 1;
    close.add(std::abs(ours[pixel] - theirs[pixel]) < real.mle.maps.sigma(Quantity::kTauMean)[pixel] ? 1 : 0);
  }
  real.share_within_sigma = close.mean();

  real.thinned.push_back(means_of(1, real.network, real.mle));
  settings.pixels.min_photons = 0;
  for (const double share : {0.5, 0.25}) {
    ThinnedCube thinned(cube, share, seed);
    real.thinned.push_back(means_of(share, fit_image(thinned, image.plan, settings, {fitted.data()}, job.pool()),
                                    fit_image(thinned, mle, settings, {fitted.data()}, job.pool())));
  }
  return real;
}

}  // namespace annflim
