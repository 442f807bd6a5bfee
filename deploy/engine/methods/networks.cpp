// A trained network, alone or as the start of maximum likelihood.
#include "deploy/engine/methods.h"
#include "deploy/engine/methods/refined_network.h"

namespace annflim {
namespace {

double drift_since_training_ns(const MethodInputs& inputs) {
  return inputs.instrument.shift_ns - inputs.model->instrument.shift_ns;
}

}  // namespace

std::unique_ptr<ImageEstimator> make_network(const MethodInputs& inputs) {
  NetworkOptions options{inputs.request.method.outputs, drift_since_training_ns(inputs)};
  if (!options.outputs.empty() && inputs.request.method.maps_fret()) options.outputs.push_back(Quantity::kTauMean);
  auto network = std::make_unique<NetworkEstimator>(*inputs.model, options);
  const GpuKernels kernels{{inputs.instrument.window, network->plan()}};
  const size_t multiply_adds = network->multiply_adds_per_pixel();
  auto estimator = std::make_unique<ImageEstimator>(std::move(network), kernels);
  estimator->multiply_adds_per_pixel = multiply_adds;
  return estimator;
}

std::unique_ptr<ImageEstimator> make_refined_network(const MethodInputs& inputs) {
  auto refined = std::make_unique<RefinedNetwork>(*inputs.model, drift_since_training_ns(inputs), inputs.bounds);
  std::optional<GpuKernels> kernels = kernels_of(refined->fitter());
  if (kernels) kernels->task.network = refined->network().plan();
  return std::make_unique<ImageEstimator>(std::move(refined), kernels);
}

}  // namespace annflim
