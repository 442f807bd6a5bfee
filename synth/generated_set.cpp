// A training set that is drawn, and labelled, as it is read.
#include <algorithm>

#include <thread>
#include "deploy/core/status.h"

#include "deploy/engine/gpu/gpu_choice.h"
#include "deploy/engine/gpu/gpu_estimator.h"
#include "deploy/fit/decay_fitter.h"
#include "synth/training_set.h"

namespace annflim {
namespace {

class GeneratedSet : public TrainingSet {
 public:
  explicit GeneratedSet(const Design& design)
      : TrainingSet(design),
        simulator_(design.experiment.instrument, design.experiment.ranges, design.seed),
        specimens_(design.experiment.ranges, design.experiment.photons, design.points, design.seed),
        fitter_(design.experiment.instrument, {.bounds = design.experiment.ranges}) {}

  void use(Device device, Log& log) {
    const std::optional<GpuKernels> kernels = kernels_of(fitter_);
    const Workload work{static_cast<double>(design().histograms()), std::thread::hardware_concurrency()};
    gpu_ = GpuEstimator::make({fitter_, kernels, design().experiment.instrument, design().experiment.ranges},
                              device_for(device, kernels, work), log);
  }

  void report(Log& log) const override {
    if (gpu_) gpu_->report(log);
  }

 private:
  Histograms chunk(IndexRange points, bool labelled) const override {
    Histograms drawn = simulator_.draw(points, design().repeats, specimens_);
    if (!labelled) return drawn;
    const MapsView& labels = drawn.mle.emplace(drawn.truth.outputs(), 1, drawn.size()).view();
    if (gpu_ && gpu_->fit(drawn.view(), {}, labels, nullptr, &drawn.truth.view())) return drawn;
    select_pixels(drawn.view(), design().experiment.instrument.window, {}, labels);
    Buffer memory;
    for (size_t first = 0; first < drawn.size(); first += fitter_.tile_pixels()) {
      fitter_.fit_from(drawn.truth.view().from(first),
                       drawn.view().slice(first, std::min(fitter_.tile_pixels(), drawn.size() - first)),
                       labels.from(first), Scratch(memory, fitter_.scratch_bytes()));
    }
    for (size_t index = 0; index < drawn.size(); ++index) {
      if (labels.value[Quantity::kPhotons][index] == 0) labels.clear(index, status::kTooDim);
    }
    return drawn;
  }

  Simulator simulator_;
  HammersleySet specimens_;
  DecayFitter fitter_;
  std::unique_ptr<GpuEstimator> gpu_;
};

}  // namespace

std::unique_ptr<TrainingSet> TrainingSet::generated(const Design& design) {
  return std::make_unique<GeneratedSet>(design);
}

std::unique_ptr<TrainingSet> TrainingSet::generated(const Design& design, Device device, Log& log) {
  auto set = std::make_unique<GeneratedSet>(design);
  set->use(device, log);
  return set;
}

}  // namespace annflim
