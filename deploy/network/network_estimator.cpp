#include "deploy/network/network_estimator.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/error.h"
#include "deploy/network/network_plan.h"
#include "deploy/network/packed_network.h"

namespace annflim {
namespace {

std::vector<Output> chosen_outputs(const Model& model, const std::vector<Quantity>& wanted) {
  std::vector<Output> outputs = outputs_of(model);
  for (const Quantity quantity : wanted) {
    if (std::ranges::count(outputs, quantity, &Output::quantity) > 0) continue;
    std::vector<std::string_view> names;
    names.reserve(outputs.size());
    for (const Output& output : outputs) names.push_back(name_of(output.quantity));
    bad_call("{} does not estimate {}; it has {}", model.name, name_of(quantity), fmt::join(names, ", "));
  }
  if (!wanted.empty())
    std::erase_if(outputs, [&](Output output) { return std::ranges::count(wanted, output.quantity) == 0; });
  return outputs;
}

template <class Sample>
void check_with(const Model& model, std::string_view device,
                const std::function<void(CountsView, const MapsView&)>& run) {
  const IndexRange window = model.instrument.window;
  const size_t bins = model.instrument.axis.bins;
  const std::vector<NetworkOutput>& outputs = model.network.outputs;
  Maps maps(outputs_of(model), 1, 1);

  for (size_t index = 0; index < model.check.counts.size() / window.size(); ++index) {
    const auto stored = std::span(model.check.counts).subspan(index * window.size(), window.size());
    if (std::is_integral_v<Sample> && (std::ranges::max(stored) > 65535 || std::ranges::min(stored) < 0)) continue;
    std::vector<Sample> counts(bins);
    std::ranges::copy(stored, counts.begin() + static_cast<ptrdiff_t>(window.begin));
    const float photons = std::reduce(stored.begin(), stored.end());
    *maps.view().value[Quantity::kPhotons] = photons;
    run(CountsView::of(counts, bins), maps.view());

    for (size_t k = 0; k < outputs.size(); ++k) {
      const float value = model.check.values[index * outputs.size() + k];
      const float sigma = model.check.sigmas[index * outputs.size() + k];
      const Quantity quantity = outputs[k].quantity;
      const double room =
          0.03 * sigma + 1e-4 * (std::abs(value) + outputs[k].scale * (outputs[k].per_photon ? photons : 1));
      const float found = maps.value(quantity)[0];
      const float found_sigma = outputs[k].sigma_unit ? maps.sigma(quantity)[0] : 0;
      if (!(std::abs(found - value) <= room && std::abs(found_sigma - sigma) <= room)) {
        bad_data("{} fails its self-check on {}: {} is {} +- {}, but the trainer found {} +- {}", model.name, device,
                 name_of(quantity), found, found_sigma, value, sigma);
      }
    }
  }
}

}  // namespace

void require_self_check(const Model& model, std::string_view device,
                        const std::function<void(CountsView, const MapsView&)>& run) {
  check_with<uint16_t>(model, device, run);
  check_with<float>(model, device, run);
}

std::vector<Output> outputs_of(const Model& model) {
  std::vector<Output> outputs;
  outputs.reserve(kQuantityCount);
  for (const NetworkOutput& output : model.network.outputs)
    outputs.push_back({output.quantity, output.sigma_unit.has_value()});
  if (model.network.find(Quantity::kTauMean) == nullptr) {
    outputs.push_back({Quantity::kTauMean});
    if (model.ranges.components > 1 && model.network.find(Quantity::kTauIntensity) == nullptr)
      outputs.push_back({Quantity::kTauIntensity});
  }
  std::ranges::sort(outputs, {}, &Output::quantity);
  return outputs;
}

NetworkOptions NetworkOptions::adapting(const Model& model, const Instrument& today) {
  const Instrument& trained = model.instrument;
  if (today.window != trained.window || today.irf.has_value() != trained.irf.has_value())
    bad_call(
        "the calibration has another window than {}, or only one has an IRF; train for it with annflim train --like "
        "DATA --calibration FILE",
        model.name);
  NetworkOptions options{.drift_ns = today.shift_ns - trained.shift_ns};
  if (!today.irf || !trained.irf || today.irf == trained.irf) return options;
  if (model.network.input.transform != InputTransform::kProjection)
    bad_call("{} has no projection, so it cannot follow another IRF; train it again with today's", model.name);
  options.drift_ns += today.irf->peak_ns() - trained.irf->peak_ns();
  if (trained.period_ns) options.drift_ns = std::remainder(options.drift_ns, *trained.period_ns);
  Irf& irf = options.irf.emplace(*today.irf);
  irf.start_ns += today.shift_ns;
  return options;
}

NetworkEstimator::NetworkEstimator(const Model& model, const NetworkOptions& options)
    : outputs_(chosen_outputs(model, options.outputs)) {
  const PackedNetwork as_trained(plan_of(model, outputs_of(model), 0), model.instrument.window);
  Buffer buffer;
  require_self_check(model, "this processor", [&](CountsView counts, const MapsView& maps) {
    run_network(as_trained, as_trained.projection, counts, maps, Scratch(buffer, as_trained.scratch_bytes()));
  });
  packed_ =
      std::make_unique<PackedNetwork>(plan_of(model, outputs_, options.drift_ns, options.irf), model.instrument.window);
}

const NetworkPlan& NetworkEstimator::plan() const { return packed_->plan; }

NetworkEstimator::~NetworkEstimator() = default;

size_t NetworkEstimator::tile_pixels() const { return Projection::kTilePixels; }
size_t NetworkEstimator::scratch_bytes() const { return packed_->scratch_bytes(); }
size_t NetworkEstimator::multiply_adds_per_pixel() const { return packed_->multiply_adds_per_pixel(); }

void NetworkEstimator::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  fit_through(packed_->projection, tile, maps, scratch);
}

const Projection* NetworkEstimator::first_sums() const {
  return plan().input.transform == InputTransform::kProjection ? &packed_->projection : nullptr;
}

void NetworkEstimator::fit_through(const Projection& projection, CountsView tile, const MapsView& maps,
                                   Scratch scratch) const {
  run_network(*packed_, projection, tile, maps, scratch);
}

}  // namespace annflim
