#include "train/trainer.h"

#include <torch/cuda.h>

#include "deploy/core/error.h"
#include "deploy/core/version.h"
#include "train/held_out.h"
#include "train/torch/classic_recipe.h"
#include "train/torch/default_recipe.h"
#include "train/torch/layers.h"
#include "train/torch/torch_setup.h"

namespace annflim {
namespace {

/// From below the trained brightness to past where integers overflow, so that every path of a runtime is checked.
std::vector<float> check_histograms(const Model& model) {
  constexpr size_t kCount = 12;
  const IndexRange window = model.instrument.window;
  const HammersleySet specimens(
      model.ranges, {std::max(model.photons.low / 3, 15.0), std::max(2 * model.photons.high, 1e5)}, kCount, model.seed);
  const Histograms drawn = Simulator(model.instrument, model.ranges, model.seed).draw({0, kCount}, 1, specimens);
  std::vector<float> counts;
  for (size_t index = 0; index < kCount; ++index) {
    const auto histogram = std::span(drawn.counts).subspan(index * drawn.bins + window.begin, window.size());
    counts.insert(counts.end(), histogram.begin(), histogram.end());
  }
  return counts;
}

}  // namespace

bool trains_on_gpu(Device device, Log& log) {
  const bool is_wanted = device == Device::kCuda;
  if (device == Device::kCpu || !torch::cuda::is_available()) {
    if (is_wanted)
      bad_call(
          "--device cuda is not available: this trainer's LibTorch finds no GPU; scripts/run cuda-trainer builds one "
          "with CUDA");
    return false;
  }
  log.note("training on the GPU (--device)");
  return true;
}

Model train_model(const Recipe& recipe, const TrainingSet& set, ThreadPool& pool, const StageProgress& stage) {
  const Experiment& experiment = set.design().experiment;
  if (recipe.objective == Recipe::Objective::kLowBias && set.design().repeats < 2) {
    bad_call("the low-bias objective needs at least 2 histograms of each point, and works best with 16 (--repeats)");
  }
  set_up_torch();

  Model model{.instrument = experiment.instrument,
              .ranges = experiment.ranges,
              .photons = experiment.photons,
              .recipe = std::string(Recipe::kNames[recipe.is_classic ? 1 : 0]),
              .objective = std::string(Recipe::kObjectiveNames[static_cast<size_t>(recipe.objective)]),
              .labels = std::string(Recipe::kLabelNames[recipe.mle_labels ? 1 : 0]),
              .seed = recipe.seed,
              .program = std::string(program_version()),
              .name = "the new model"};
  Examples examples = make_examples(recipe, set, pool, stage("preparing histograms"));
  // The recipes compute where their examples lie.
  for (torch::Tensor* tensor : {&examples.inputs, &examples.labels, &examples.truth})
    *tensor = tensor->to(recipe.on_gpu ? torch::kCUDA : torch::kCPU);
  model.network = (recipe.is_classic ? train_classic : train_default)(recipe, examples, pool, stage("training"));
  model.check = reference_outputs(model, check_histograms(model));
  model.figures = measure_held_out(model, pool);
  return model;
}

}  // namespace annflim
