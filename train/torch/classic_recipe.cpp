#include "train/torch/classic_recipe.h"

#include <torch/csrc/autograd/autograd.h>

#include <limits>

#include "train/scaled_conjugate_gradient.h"
#include "train/torch/layers.h"

namespace annflim {
namespace {

/// Rows that are worked on at once, whatever the number of threads: few enough for a cache.
constexpr int64_t kChunkRows = 2048;
constexpr int64_t kHeldBackOneIn = 8;
constexpr size_t kStepsPerCheck = 10;
constexpr size_t kPatienceSteps = 300;

Network untrained_classic(const Recipe& recipe, const Examples& examples) {
  Random random(recipe.seed, ~uint64_t{1});
  Network network{examples.input,
                  random_layers(examples.input.size(), recipe.layers, recipe.activation, random),
                  {},
                  examples.outputs};
  for (NetworkOutput& output : network.outputs) {
    output.group = network.groups.size();
    std::vector<Layer>& group = network.groups.emplace_back(
        random_layers(recipe.layers.back(), recipe.group_layers, recipe.activation, random));
    group.push_back(random_layers(group.empty() ? recipe.layers.back() : group.back().outputs(), {1},
                                  Activation::kLinear, random)[0]);
  }
  // Each unit starts where it is most sensitive, on the mean of what it is given.
  const auto centre = [&](Layer& layer, const std::vector<float>& mean_inputs) {
    for (size_t item = 0; item < layer.weight.size(); ++item)
      layer.bias[item / layer.inputs()] -= layer.weight[item] * mean_inputs[item % layer.inputs()];
  };
  const std::vector<float> mean_units(1024, recipe.activation == Activation::kTanh ? 0 : 0.5F);
  for (Layer& layer : network.trunk)
    centre(layer, &layer == network.trunk.data() ? values_of(examples.inputs.mean({0, 1})) : mean_units);
  for (std::vector<Layer>& group : network.groups) {
    for (Layer& layer : group) centre(layer, mean_units);
  }
  return network;
}

/// The mean squared error of some points, as a function of all weights in one vector.
class SquaredError {
 public:
  SquaredError(const TorchLayers& layers, const Examples& examples, const torch::Tensor& points, ThreadPool& pool)
      : layers_(layers),
        pool_(pool),
        inputs_(examples.inputs.index_select(0, points).flatten(0, 1).split(kChunkRows)),
        labels_(examples.labels.index_select(0, points).flatten(0, 1).split(kChunkRows)),
        rows_(static_cast<double>(points.size(0) * examples.labels.size(1))) {}

  /// Fills `gradient` unless it is empty.
  double operator()(std::span<const float> weights, std::span<float> gradient) const {
    layers_.assign(weights);
    std::vector<double> errors(inputs_.size());
    std::vector<torch::Tensor> gradients(inputs_.size());
    pool_.parallel_for(inputs_.size(), [&](size_t chunk, size_t /*worker*/) {
      const torch::AutoGradMode mode(!gradient.empty());
      const torch::Tensor units = layers_.forward(inputs_[chunk]);
      const torch::Tensor miss = units.detach() - labels_[chunk];
      errors[chunk] = miss.to(torch::kDouble).square().sum().item<double>();
      if (!gradient.empty()) gradients[chunk] = flattened(torch::autograd::grad({units}, layers_.parameters(), {miss}));
    });
    if (!gradient.empty()) std::ranges::copy(values_of(torch::stack(gradients).sum(0) * (2 / rows_)), gradient.begin());
    return std::accumulate(errors.begin(), errors.end(), 0.0) / rows_;
  }

 private:
  const TorchLayers& layers_;
  ThreadPool& pool_;
  std::vector<torch::Tensor> inputs_;
  std::vector<torch::Tensor> labels_;
  double rows_;
};

}  // namespace

Network train_classic(const Recipe& recipe, const Examples& examples, ThreadPool& pool, const Progress& progress) {
  Network network = untrained_classic(recipe, examples);
  const TorchLayers layers(network, examples.inputs.device());
  // By chance, since every eighth point of a Hammersley set would lie in one eighth of a range.
  std::vector<int64_t> order(examples.inputs.size(0));
  std::iota(order.begin(), order.end(), 0);
  Random random(recipe.seed, ~uint64_t{2});
  for (size_t index = order.size(); index > 1; --index) std::swap(order[index - 1], order[random.below(index)]);
  const torch::Tensor points =
      torch::from_blob(order.data(), {std::ssize(order)}, torch::kLong).to(examples.inputs.device());
  const int64_t held = std::max<int64_t>(points.size(0) / kHeldBackOneIn, 1);
  const SquaredError held_back(layers, examples, points.slice(0, 0, held), pool);

  std::vector<float> best = values_of(flattened(layers.parameters()));
  double least_error = std::numeric_limits<double>::infinity();
  ScaledConjugateGradient optimiser(SquaredError(layers, examples, points.slice(0, held), pool), best);
  for (size_t step = 1, best_step = 0; step <= recipe.steps && step < best_step + kPatienceSteps; ++step) {
    optimiser.step();
    if (progress) progress(static_cast<double>(step) / static_cast<double>(recipe.steps));
    if (step % kStepsPerCheck != 0 && step != recipe.steps) continue;
    if (const double error = held_back(optimiser.weights(), {}); error < least_error) {
      least_error = error;
      best = optimiser.weights();
      best_step = step;
    }
  }
  layers.assign(best);
  layers.copy_to(network);
  return network;
}

}  // namespace annflim
