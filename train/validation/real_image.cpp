#include "train/validation/real_image.h"

#include <cmath>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/error.h"
#include "deploy/core/random.h"
#include "deploy/core/statistics.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/network/network_estimator.h"
#include "deploy/study/analysis.h"

namespace annflim {
namespace {

/// Keeps each photon with some probability, which is just what a dimmer sample would have given.
class ThinnedCube : public Cube {
 public:
  ThinnedCube(Cube& whole, double fraction, uint64_t seed)
      : Cube(whole.info()), whole_(whole), fraction_(fraction), seed_(seed) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    CountsView counts = whole_.rows(range, stored_);
    counts.data = counts.visit([&]<class Sample>(const Sample* samples) -> const void* {
      auto* kept = buffer.reserve<Sample>(counts.pixels * counts.bins);
      for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
        // By the pixel's place, since rows are read again for their neighbours.
        Random random(seed_, range.begin * info().width + pixel);
        for (size_t index = pixel * counts.bins; index < (pixel + 1) * counts.bins; ++index) {
          kept[index] = static_cast<Sample>(random.binomial(static_cast<uint32_t>(samples[index]), fraction_));
        }
      }
      return kept;
    });
    return counts;
  }

 private:
  Cube& whole_;
  double fraction_;
  uint64_t seed_;
  Buffer stored_;
};

/// A threshold that the user has lowered lets in a background, whose noise says nothing of the network.
std::vector<size_t> pixels_of_sample(const Maps& network, const Maps& mle) {
  const std::span<const float> photons = network.value(Quantity::kPhotons);
  std::vector<size_t> pixels;
  std::vector<float> of_fitted;
  for (size_t pixel = 0; pixel < network.pixels(); ++pixel) {
    if (((network.status()[pixel] | mle.status()[pixel]) & status::kNoEstimate) != 0) continue;
    pixels.push_back(pixel);
    of_fitted.push_back(photons[pixel]);
  }
  const double least = photon_weighted_median(of_fitted) / 4;
  std::erase_if(pixels, [&](size_t pixel) { return photons[pixel] < least; });
  return pixels;
}

std::vector<float> values_at(std::span<const float> map, std::span<const size_t> pixels) {
  std::vector<float> values(map.empty() ? 0 : pixels.size());
  for (size_t index = 0; index < values.size(); ++index) values[index] = map[pixels[index]];
  return values;
}

RealImage::Mapped mapped_by(std::string method, const Result& fit, std::span<const size_t> sample) {
  const Moments moments(values_at(fit.maps.value(Quantity::kTauMean), sample));
  return {std::move(method), moments.mean(), moments.deviation()};
}

/// As `annflim fit --method` would, on the network's pixels and within its ranges.
Result fit_by(const std::string& method, const Analysis& network, const Model& model, const Input& input,
              Resources& resources) {
  Request request = network.request();
  request.method = {.name = method};
  request.pixels.is_bin_given = true;
  request.ranges.components = model.ranges.components;
  for (const Quantity quantity : model.ranges.parameters()) {
    if (quantity < Quantity::kBackground) request.ranges.given[quantity] = model.ranges.of(quantity);
  }
  Log repeated;
  return Analysis(request, resources, input, repeated,
                  {.channel = network.source().choice(),
                   .calibration = std::make_shared<Calibration>(network.calibration())})
      .fit();
}

RealImage::Thinned means_of(double fraction, const Result& network_fit, const Result& mle_fit,
                            std::span<const size_t> sample) {
  const Maps& network = network_fit.maps;
  const Maps& mle = mle_fit.maps;
  Moments photons;
  Moments by_network;
  Moments by_mle;
  for (const size_t pixel : sample) {
    if (((network.status()[pixel] | mle.status()[pixel]) & status::kNoEstimate) != 0) continue;
    photons.add(network.value(Quantity::kPhotons)[pixel]);
    by_network.add(network.value(Quantity::kTauMean)[pixel]);
    by_mle.add(mle.value(Quantity::kTauMean)[pixel]);
  }
  return {fraction, photons.mean(), by_network.mean(), by_mle.mean(), network_fit.pooled.value(Quantity::kTauMean)};
}

/// Another estimator, or another threshold, with all else as in `plan`.
Plan plan_beside(const Plan& plan, double min_photons, std::unique_ptr<Estimator> estimator) {
  Plan other{plan.method, plan.title, plan.model, plan.instrument, plan.blank, plan.bounds, plan.pooled, plan.pixels};
  other.pixels.is_threshold_given |= min_photons != plan.pixels.min_photons;
  other.preparation = plan.preparation;
  other.pixels.min_photons = min_photons;
  other.outputs = estimator->outputs();
  if (plan.pixels.bins_adaptively) other.outputs.push_back({Quantity::kRawPhotons});
  other.summed_pixels = plan.summed_pixels;
  other.estimator = std::make_unique<ImageEstimator>(std::move(estimator), std::nullopt);
  return other;
}

}  // namespace

RealImage compare_on(const std::filesystem::path& data, const Model& model, const Options& options, uint64_t seed,
                     Log& log) {
  Options with_model = options;
  with_model.set("model", model.name);
  const Request request = read_request(with_model);
  Resources resources(request.threads);
  ThreadPool& pool = resources.threads();
  const Input input = Input::open(data, request.data, true);
  Analysis analysis(request, resources, input, log, {.keeps_model = true});
  const Plan& network = analysis.plan();
  const Plan mle = plan_beside(network, request.pixels.min_photons,
                               std::make_unique<DecayFitter>(network.instrument, FitOptions{model.ranges}));
  Cube& cube = analysis.source().cube();
  RealImage real{analysis.source().name(), network.instrument, analysis.fit(),
                 fit_image(cube, mle, analysis.source().labels(), pool)};
  if (real.network.pooled_pixels < 2 || !real.network.pooled.succeeded())
    bad_data("{} has too few pixels to compare (--bin, --min-photons)", real.name);
  real.warnings = texts_of(analysis.review(real.network, log).diagnostics, Diagnostic::Level::kWarning);

  real.binning_used = network.pixels.bins_adaptively ? "auto" : std::to_string(network.pixels.bin_radius);
  const std::span<const size_t> sample = real.sample = pixels_of_sample(real.network.maps, real.mle.maps);
  real.methods = {mapped_by("network", real.network, sample), mapped_by("mle", real.mle, sample)};
  for (const std::string method : {"lsir", "lsm"}) {
    if (method == "lsm" || network.instrument.irf)
      real.methods.push_back(mapped_by(method, fit_by(method, analysis, model, input, resources), sample));
  }

  const std::vector<float> ours = values_at(real.network.maps.value(Quantity::kTauMean), sample);
  const std::vector<float> theirs = values_at(real.mle.maps.value(Quantity::kTauMean), sample);
  const std::vector<float> sigmas = values_at(real.mle.maps.sigma(Quantity::kTauMean), sample);
  const double slope = regression_slope(ours, theirs);
  real.correlation = std::copysign(std::sqrt(slope * regression_slope(theirs, ours)), slope);
  real.relative_sigma =
      quantile(values_at(real.network.maps.sigma(Quantity::kTauMean), sample), 0.5) / real.methods[0].mean_ns;
  Moments close;
  std::vector<uint32_t> fitted(real.mle.maps.pixels());
  for (size_t index = 0; index < sample.size(); ++index) {
    fitted[sample[index]] = 1;
    close.add(std::abs(ours[index] - theirs[index]) < sigmas[index] ? 1 : 0);
  }
  real.fraction_within_sigma = close.mean();

  real.thinned.push_back(means_of(1, real.network, real.mle, sample));
  // The same pixels, however few photons they are left with.
  const PixelLabels same{
      std::make_shared<LabelImage>(LabelImage{real.mle.maps.height(), real.mle.maps.width(), fitted})};
  const NetworkOptions drifted = NetworkOptions::adapting(model, network.instrument);
  const Plan dim_network = plan_beside(network, 0, std::make_unique<NetworkEstimator>(model, drifted));
  const Plan dim_mle =
      plan_beside(network, 0, std::make_unique<DecayFitter>(network.instrument, FitOptions{model.ranges}));
  for (const double fraction : {0.5, 0.25}) {
    ThinnedCube thinned(cube, fraction, seed);
    real.thinned.push_back(means_of(fraction, fit_image(thinned, dim_network, same, pool),
                                    fit_image(thinned, dim_mle, same, pool), sample));
  }
  ThinnedCube half(cube, 0.5, seed);
  real.binning =
      try_binning(cube, *copy_of(half), plan_beside(network, 0, std::make_unique<NetworkEstimator>(model, drifted)),
                  analysis.source().labels(), pool);
  return real;
}

}  // namespace annflim
