#include "deploy/engine/gpu/gpu_estimator.h"

#include <cmath>
#include <utility>

#include "deploy/core/error.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/fit_plan.h"
#include "deploy/network/network_estimator.h"
#include "deploy/network/network_plan.h"

namespace annflim {

namespace {

/// Whatever the card is given comes back, so it gets only the maps that it fills.
MapsView only(const MapsView& maps, std::span<const Output> outputs) {
  MapsView chosen{.status = maps.status};
  chosen.value[Quantity::kPhotons] = maps.value[Quantity::kPhotons];
  for (const auto& [quantity, has_sigma] : outputs) {
    chosen.value[quantity] = maps.value[quantity];
    if (has_sigma) chosen.sigma[quantity] = maps.sigma[quantity];
  }
  return chosen;
}

void require_model_check(const Model& model, const std::string& name) {
  cuda::Engine as_trained({model.instrument.window, plan_of(model, outputs_of(model), 0)});
  try {
    require_self_check(model, "the " + name,
                       [&](CountsView counts, const MapsView& maps) { as_trained.run({counts, maps}); });
  } catch (const Error& error) {
    throw cuda::Fault(error.what());
  }
}

}  // namespace

std::unique_ptr<GpuEstimator> GpuEstimator::make(const Inputs& inputs, Device device, Log& log) {
  if (device == Device::kAuto && !inputs.kernels) return nullptr;
  const std::optional<std::string> name = choose_gpu(device, log);
  if (!name) return nullptr;
  if (!inputs.kernels) {
    log.note("this fit has no CUDA kernels, and runs on the CPU");
    return nullptr;
  }
  auto device_copy = std::make_unique<GpuEstimator>(inputs.estimator.outputs(), *inputs.kernels, *name, device);
  const bool works = device_copy->attempt([&] {
    if (inputs.model != nullptr) require_model_check(*inputs.model, *name);
    device_copy->require_agreement(inputs);
    if (const Projection* sums = inputs.estimator.first_sums();
        sums != nullptr && sums->columns() <= Projection::kPhotonColumn)
      device_copy->on_sums_.emplace(cuda::on_sums(inputs.kernels->task, sums->columns()));
  });
  device_copy->report(log);
  if (!works) return nullptr;
  log.note("computing on the {} (--device)", *name);
  return device_copy;
}

GpuEstimator::GpuEstimator(std::vector<Output> outputs, const GpuKernels& kernels, std::string name, Device device)
    : outputs_(std::move(outputs)),
      name_(std::move(name)),
      device_(device),
      single_outputs_(kernels.single_outputs),
      support_(kernels.support) {
  attempt([&] {
    engine_.emplace(kernels.task);
    if (kernels.single) single_.emplace(*kernels.single);
  });
}

bool GpuEstimator::attempt(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  if (failure_) return false;
  try {
    work();
    return true;
  } catch (const cuda::Fault& fault) {
    if (device_ == Device::kCuda) bad_data("{}; or use --device cpu", fault.what());
    failure_ = fault.what();
    return false;
  }
}

void GpuEstimator::report(Log& log) const {
  if (failure_) log.note("the CPU takes over, since {} (--device)", *failure_);
}

void GpuEstimator::run(std::optional<cuda::Engine>& engine, cuda::Batch batch, ThreadPool* pool) {
  cuda::ForEach for_each;
  if (pool != nullptr) {
    for_each = [&](size_t count, const std::function<void(size_t)>& body) {
      pool->parallel_for(count, [&](size_t index, size_t /*worker*/) { body(index); });
    };
  }
  batch.maps = only(batch.maps, outputs_);
  const size_t pixels = batch.counts.pixels;
  std::vector<float> deviance(single_ ? pixels : 0);
  if (single_) batch.maps.value[Quantity::kDeviance] = deviance.data();
  if (engine) engine->run(batch, for_each);
  if (!single_) return;
  const Maps single(single_outputs_, 1, pixels);
  single_->run({batch.counts, single.view(), batch.min_photons, batch.mask, nullptr, nullptr, batch.photons}, for_each);
  keep_supported_components(single.view(), pixels, batch.maps, support_);
}

bool GpuEstimator::fit(CountsView counts, PixelSelection selection, const MapsView& maps, ThreadPool* pool,
                       const MapsView* start) {
  return attempt(
      [&] { run(engine_, {counts, maps, static_cast<float>(selection.min_photons), selection.mask, start}, pool); });
}

bool GpuEstimator::fit_sums(CountsView sums, PixelSelection selection, const MapsView& maps, ThreadPool& pool) {
  return attempt(
      [&] { run(on_sums_, {sums, maps, static_cast<float>(selection.min_photons), selection.mask}, &pool); });
}

bool GpuEstimator::fit_photons(const cuda::PhotonBatch& photons, size_t pixels, size_t bins, PixelSelection selection,
                               const MapsView& maps, ThreadPool& pool) {
  const cuda::Batch batch{.counts = {nullptr, SampleType::kFloat, pixels, bins},
                          .maps = maps,
                          .min_photons = static_cast<float>(selection.min_photons),
                          .mask = selection.mask,
                          .photons = &photons};
  return attempt([&] { run(engine_, batch, &pool); });
}

bool GpuEstimator::fit_shared(const SharedLifetimes& shared, CountsView counts, const MapsView& maps,
                              ThreadPool& pool) {
  // The CPU goes on from the same photons, so a pass that fails must leave them as they were.
  std::vector<float> photons(counts.pixels);
  MapsView own = shared.writes_maps() ? maps : only(maps, {});
  own.value[Quantity::kPhotons] = photons.data();
  return attempt([&] { run(engine_, {.counts = counts, .maps = own, .shared = &shared}, &pool); });
}

void GpuEstimator::require_agreement(const Inputs& inputs) {
  constexpr size_t kTried = 24;
  const Instrument& instrument = inputs.instrument;
  const DecayModel model(instrument);
  std::vector<uint16_t> counts(kTried * instrument.axis.bins);
  for (size_t index = 0; index < kTried; ++index) {
    DecayParameters decay = inputs.bounds.spread(index + 1);
    decay.background = inputs.bounds.background.clamp(0.02);
    decay.scatter = inputs.bounds.scatter.low;
    std::ranges::transform(model.shape(decay), &counts[index * instrument.axis.bins + instrument.window.begin],
                           [](double fraction) { return static_cast<uint16_t>(std::lround(3e4 * fraction)); });
  }
  const CountsView view = CountsView::of(counts, instrument.axis.bins);
  ThreadPool caller_only(1);
  const Maps expected = fit_all(inputs.estimator, instrument.window, view, caller_only);
  const Maps found(outputs_, 1, kTried);
  run(engine_, {view, found.view()}, nullptr);

  const Output output = outputs_.front();
  size_t misses = 0;
  for (size_t index = 0; index < kTried; ++index) {
    const float wanted = expected.value(output.quantity)[index];
    const float value = found.value(output.quantity)[index];
    const float room = 0.01F * std::abs(wanted) + (output.has_sigma ? expected.sigma(output.quantity)[index] / 2 : 0);
    misses += std::abs(value - wanted) <= room || (std::isnan(value) && std::isnan(wanted)) ? 0 : 1;
  }
  // Rounding can tip a fit with two equal optima into the other.
  if (misses > kTried / 8)
    throw cuda::Fault(fmt::format("the {} fails its self-check: it disagrees with the CPU on {} of {} test decays",
                                  name_, misses, kTried));
}

std::optional<GpuKernels> kernels_of(const DecayFitter& fitter) {
  const FitPlan& plan = fitter.plan();
  if (plan.options.is_double_precision) return std::nullopt;
  return GpuKernels{
      {.window = plan.window, .fit = cuda::FitTask{plan.float_tables, plan.starts->tables(), plan.shape()}}};
}

}  // namespace annflim
