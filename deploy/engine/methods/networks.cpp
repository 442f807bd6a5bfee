// A trained network, alone or as the start of maximum likelihood.
#include "deploy/core/error.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/methods/refined_network.h"
#include "deploy/engine/methods/registry.h"

namespace annflim {

namespace {

/// Warns of an instrument that the weights cannot follow.
void check_reach(const Model& model, const Instrument& today, Log& log) {
  const Instrument& trained = model.instrument;
  if (today.period_ns && !trained.period_ns &&
      *today.period_ns < threshold::kLifetimesInPeriod * model.ranges.of(Quantity::kTauMean).high)
    log.diagnose("trained_without_period", *today.period_ns);
  const double drift_ns = today.shift_ns - trained.shift_ns;
  if (today.irf == trained.irf &&
      std::abs(drift_ns) - 3 * today.shift_sigma_ns > threshold::kDriftBins * today.axis.bin_width_ns)
    log.diagnose("large_drift", drift_ns);
}

}  // namespace

std::unique_ptr<ImageEstimator> make_network(const MethodInputs& inputs) {
  if (inputs.request.method.blank && inputs.model->network.input.transform == InputTransform::kLog10)
    bad_call("{} takes the logarithm of the counts, so no blank can be taken from them; add --refine",
             inputs.model->name);
  check_reach(*inputs.model, inputs.instrument, inputs.log);
  NetworkOptions options = NetworkOptions::adapting(*inputs.model, inputs.instrument);
  options.outputs = inputs.request.method.outputs;
  if (!options.outputs.empty() && inputs.request.method.maps_fret()) options.outputs.push_back(Quantity::kTauMean);
  auto network = std::make_unique<NetworkEstimator>(*inputs.model, options);
  const GpuKernels kernels{{inputs.instrument.window, network->plan()}};
  const size_t multiply_adds = network->multiply_adds_per_pixel();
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
