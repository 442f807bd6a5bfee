// The iterative fits of single pixels: mle, lsm, lsir, laguerre and unmix.
#include "deploy/engine/methods/registry.h"
#include "deploy/fit/laguerre.h"

namespace annflim {
namespace {

std::unique_ptr<ImageEstimator> make_fitter(const MethodInputs& inputs, Cost cost) {
  const bool is_pooled = inputs.request.pixels.pool;
  const FitOptions options{
      .bounds = inputs.bounds,
      .cost = cost,
      .is_double_precision = is_pooled,
      .corrects_zero_background = !is_pooled && !inputs.request.ranges.given[Quantity::kBackground],
      .blank = inputs.blank,
      .variances = cost == Cost::kSquares && inputs.request.method.weights == Weighting::kImage
                       ? inputs.typical->expected
                       : std::vector<double>()};
  if (inputs.bounds.components == 1 || !inputs.support) {
    auto fitter = std::make_unique<DecayFitter>(inputs.instrument, options);
    const std::optional<GpuKernels> kernels = kernels_of(*fitter);
    return std::make_unique<ImageEstimator>(std::move(fitter), kernels);
  }
  auto fitter = std::make_unique<SupportedComponents>(inputs.instrument, options, *inputs.support);
  std::optional<GpuKernels> kernels = kernels_of(fitter->several());
  if (const auto single = kernels_of(fitter->single()); kernels && single)
    kernels = GpuKernels{kernels->task, single->task, fitter->single_outputs(), *inputs.support};
  return std::make_unique<ImageEstimator>(std::move(fitter), kernels);
}

}  // namespace

std::unique_ptr<ImageEstimator> make_mle(const MethodInputs& inputs) { return make_fitter(inputs, Cost::kPoisson); }

std::unique_ptr<ImageEstimator> make_least_squares(const MethodInputs& inputs) {
  return make_fitter(
      inputs, inputs.request.method.weights == Weighting::kData ? Cost::kSquaresWeightedByCount : Cost::kSquares);
}

std::unique_ptr<ImageEstimator> make_unmixer(const MethodInputs& inputs) {
  return std::make_unique<ImageEstimator>(std::make_unique<Unmixer>(inputs.instrument, *inputs.patterns, inputs.blank),
                                          std::nullopt);
}

std::unique_ptr<ImageEstimator> make_laguerre(const MethodInputs& inputs) {
  return std::make_unique<ImageEstimator>(
      std::make_unique<LaguerreFitter>(inputs.instrument, inputs.bounds, inputs.typical->expected), std::nullopt);
}

}  // namespace annflim
