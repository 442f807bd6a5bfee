// A network, alone or with maximum likelihood.
#include <numeric>
#include "deploy/core/error.h"
#include "deploy/engine/methods/choice.h"
#include "deploy/engine/methods/refined_network.h"
#include "deploy/engine/methods/registry.h"

namespace annflim {

namespace {

/// A network for most pixels, and maximum likelihood for those that are brighter than it serves best.
class FinishedNetwork : public ImageEstimator {
 public:
  FinishedNetwork(std::unique_ptr<Estimator> network, const GpuKernels& kernels,
                  std::unique_ptr<ImageEstimator> likelihood, IndexRange window, double bright_photons)
      : ImageEstimator(std::move(network), kernels),
        likelihood_(std::move(likelihood)),
        window_(window),
        bright_{.min_photons = bright_photons} {}

  void choose_device(Device device, const Instrument& instrument, const Ranges& bounds, const Model* model,
                     Log& log) override {
    ImageEstimator::choose_device(device, instrument, bounds, model, log);
    if (Log repeated; is_on_gpu()) likelihood_->choose_device(device, instrument, bounds, nullptr, repeated);
  }

  bool fits_pixels_alone() const override { return false; }

  void fit_band(ImageJob& job, size_t first_pixel, CountsView counts, const MapsView& maps,
                Pooling pooling) const override {
    ImageEstimator::fit_band(job, first_pixel, counts, maps, pooling);
    const MapsView own = maps.from(first_pixel);
    const std::span photons(own.value[Quantity::kPhotons], counts.pixels);
    if (std::ranges::max(photons) < bright_.min_photons) return;
    std::vector<size_t> pixels(counts.pixels);
    std::iota(pixels.begin(), pixels.end(), first_pixel);
    refit_bright(job, counts, pixels, maps);
  }

  std::optional<double> bright_photons() const override { return bright_.min_photons; }

  void refit_bright(ImageJob& job, CountsView counts, std::span<const size_t> pixels,
                    const MapsView& maps) const override {
    ImageJob second{bright_, {}, job.pool, PixelFitter(likelihood_->per_pixel(), window_, job.pool)};
    const Maps fitted(likelihood_->outputs(), 1, counts.pixels);
    likelihood_->fit_band(second, 0, counts, fitted.view(), {});
    for (size_t index = 0; index < pixels.size(); ++index) {
      if (((maps.status[pixels[index]] | fitted.status()[index]) & status::kNoEstimate) == 0)
        maps.copy_pixel(fitted.view(), index, pixels[index]);
    }
  }

 private:
  std::unique_ptr<ImageEstimator> likelihood_;
  IndexRange window_;
  PixelSettings bright_;
};

}  // namespace

std::unique_ptr<ImageEstimator> make_mle(const MethodInputs& inputs);

std::unique_ptr<ImageEstimator> make_network(const MethodInputs& inputs) {
  if (inputs.request.method.blank && inputs.model->network.input.transform == InputTransform::kLog10)
    bad_call("{} takes the logarithm of the counts, so no blank can be taken from them; add --refine",
             inputs.model->name);

  NetworkOptions options = NetworkOptions::adapting(*inputs.model, inputs.instrument);
  options.outputs = inputs.request.method.outputs;
  if (!options.outputs.empty() && inputs.request.method.maps_fret()) options.outputs.push_back(Quantity::kTauMean);
  auto network = std::make_unique<NetworkEstimator>(*inputs.model, options);
  const GpuKernels kernels{{inputs.instrument.window, network->plan()}};
  const size_t multiply_adds = network->multiply_adds_per_pixel();
  if (inputs.has_bright_pixels) {
    const double bright = bright_photons_of(*inputs.model);
    inputs.log.note("pixels of {:.0f} photons or more are fitted by maximum likelihood", bright);
    return std::make_unique<FinishedNetwork>(std::move(network), kernels, make_mle(inputs), inputs.instrument.window,
                                             bright);
  }
  auto estimator = std::make_unique<ImageEstimator>(std::move(network), kernels);
  estimator->multiply_adds_per_pixel = multiply_adds;
  return estimator;
}

std::unique_ptr<ImageEstimator> make_refined_network(const MethodInputs& inputs) {
  auto refined = std::make_unique<RefinedNetwork>(*inputs.model, inputs.instrument,
                                                  FitOptions{.bounds = inputs.bounds, .blank = inputs.blank});
  std::optional<GpuKernels> kernels = kernels_of(refined->fitter());
  if (kernels) kernels->task.network = refined->network().plan();
  return std::make_unique<ImageEstimator>(std::move(refined), kernels);
}

}  // namespace annflim
