// The iterative fits of single pixels: mle, lsm, lsir and laguerre.
#include "deploy/engine/methods.h"
#include "deploy/fit/laguerre.h"
#include "deploy/fit/supported_components.h"

namespace annflim {
namespace {

std::unique_ptr<ImageEstimator> make_fitter(const MethodInputs& inputs, Cost cost) {
  const FitOptions options{.bounds = inputs.bounds, .cost = cost, .exact = inputs.request.pixels.pool};
  if (inputs.bounds.components == 1 || !inputs.request.method.maps_fret()) {
    auto fitter = std::make_unique<DecayFitter>(inputs.instrument, options);
    const std::optional<GpuKernels> kernels = kernels_of(*fitter);
    return std::make_unique<ImageEstimator>(std::move(fitter), kernels);
  }
  inputs.log.note("a pixel gets one lifetime unless its data support more, so that a pure donor shows no FRET");
  auto fitter = std::make_unique<SupportedComponents>(inputs.instrument, options);
  std::optional<GpuKernels> kernels = kernels_of(fitter->several());
  if (const auto single = kernels_of(fitter->single()); kernels && single)
    kernels = GpuKernels{kernels->task, single->task, fitter->single_outputs()};
  return std::make_unique<ImageEstimator>(std::move(fitter), kernels);
}

}  // namespace

std::unique_ptr<ImageEstimator> make_mle(const MethodInputs& inputs) { return make_fitter(inputs, Cost::kPoisson); }

std::unique_ptr<ImageEstimator> make_least_squares(const MethodInputs& inputs) {
  // Weights that follow the model, as they are iterated, lead to the maximum of the likelihood.
  constexpr std::array kCosts{Cost::kSquaresWeightedByCount, Cost::kPoisson, Cost::kSquares};
  return make_fitter(inputs, kCosts.at(static_cast<size_t>(inputs.request.method.weights)));
}

std::unique_ptr<ImageEstimator> make_laguerre(const MethodInputs& inputs) {
  return std::make_unique<ImageEstimator>(
      std::make_unique<LaguerreFitter>(inputs.instrument, inputs.bounds, inputs.typical->expected), std::nullopt);
}

}  // namespace annflim
