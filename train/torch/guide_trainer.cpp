#include "train/guide_trainer.h"

#include <torch/autograd.h>

#include <cmath>
#include <numeric>

#include "deploy/spatial/adaptive/guide.h"
#include "synth/scenes/shapes.h"
#include "train/guide_loss.h"
#include "train/torch/examples.h"
#include "train/torch/rotated_adam.h"
#include "train/torch/torch_setup.h"

namespace annflim {
namespace {

constexpr size_t kSide = 72;
constexpr size_t kSceneShards = 2;
constexpr size_t kShardScenes = 3;

double guide_rate_at(double done) {
  constexpr double kGuidePeakRate = 3e-3;
  return kGuidePeakRate * std::min({done / 0.02, 1.0, (1 - done) / 0.75});
}

class UNet {
 public:
  explicit UNet(uint64_t seed) {
    Dice dice(seed, ~uint64_t{0});
    for (const guide::Layer& layer : guide::kLayers) {
      const auto inputs = static_cast<int64_t>(9 * layer.inputs);
      // At first all pixels are alike.
      const float scale = (&layer == &guide::kLayers.back() ? 0.05F : 1.2F) / std::sqrt(static_cast<float>(inputs));
      torch::Tensor weight = torch::empty({static_cast<int64_t>(layer.outputs), inputs});
      std::generate_n(weight.data_ptr<float>(), weight.numel(), [&] { return scale * dice.normal(); });
      parameters_.push_back(weight.requires_grad_());
      parameters_.push_back(torch::zeros({weight.size(0)}).requires_grad_());
    }
  }

  /// Both are (scene, row, column, channel).
  torch::Tensor forward(const torch::Tensor& inputs) const {
    torch::Tensor values = inputs.permute({0, 3, 1, 2});
    std::vector<torch::Tensor> finer;
    for (size_t index = 0; index < guide::kLayers.size(); ++index) {
      if (index > 0) values = torch::leaky_relu(values, guide::kLeak);
      if (guide::kLayers[index].level > finer.size()) {
        values = torch::avg_pool2d(finer.emplace_back(values), 2);
      } else if (guide::kLayers[index].level < finer.size()) {
        values = finer.back() + torch::upsample_nearest2d(values, {2 * values.size(2), 2 * values.size(3)});
        finer.pop_back();
      }
      const torch::Tensor& weight = parameters_[2 * index];
      values = torch::conv2d(values, weight.view({weight.size(0), 3, 3, -1}).permute({0, 3, 1, 2}),
                             parameters_[2 * index + 1], 1, 1);
    }
    return values.permute({0, 2, 3, 1}).contiguous();
  }

  const std::vector<torch::Tensor>& parameters() const { return parameters_; }

 private:
  std::vector<torch::Tensor> parameters_;
};

struct Batch {
  Batch(size_t side, size_t count, uint64_t seed, uint64_t first)
      : inputs(torch::empty(
            {static_cast<int64_t>(count), static_cast<int64_t>(side), static_cast<int64_t>(side), guide::kInputs})) {
    for (size_t index = 0; index < count; ++index) {
      const PhotonImage& image = scenes.emplace_back(random_scene(side, seed, first + index)).image;
      fill_guide_inputs(image, {0, side}, of_scene(inputs, index).data(), side * guide::kInputs);
    }
  }

  static std::span<float> of_scene(const torch::Tensor& tensor, size_t index) {
    const auto size = static_cast<size_t>(tensor.stride(0));
    return {tensor.data_ptr<float>() + index * size, size};
  }

  torch::Tensor inputs;
  std::vector<Scene> scenes;
};

std::vector<torch::Tensor> gradient_on(const Batch& batch, const UNet& network) {
  const torch::Tensor outputs = network.forward(batch.inputs);
  const torch::Tensor by_outputs = torch::empty_like(outputs);
  for (size_t index = 0; index < batch.scenes.size(); ++index)
    guide_loss(batch.scenes[index], Batch::of_scene(outputs, index), Batch::of_scene(by_outputs, index));
  std::vector<torch::Tensor> gradient = torch::autograd::grad({outputs}, network.parameters(), {by_outputs});
  // So that one odd scene cannot undo the others' work.
  constexpr double kLongest = 8;
  double squares = 0;
  for (const torch::Tensor& part : gradient) squares += part.square().sum().item<double>();
  for (torch::Tensor& part : gradient) part.mul_(std::min(kLongest / std::sqrt(squares), 1.0));
  return gradient;
}

double error_ratio(const UNet& network, uint64_t seed, ThreadPool& pool) {
  std::vector<double> logs(100);
  pool.parallel_for(logs.size(), [&](size_t index, size_t /*worker*/) {
    const Batch batch(kSide, 1, ~seed, index);
    std::vector<float> outputs = values_of(network.forward(batch.inputs));
    std::vector<float> unused(outputs.size());
    const double own = guide_loss(batch.scenes[0], outputs, unused).log_error;
    double best = std::numeric_limits<double>::infinity();
    for (int step = -6; step <= 8; ++step) {
      for (size_t at = 0; at < outputs.size(); ++at)
        outputs[at] = at % guide::kOutputs == Guidance::kTraits + 1 ? 0.5F * static_cast<float>(step) : 0;
      best = std::min(best, guide_loss(batch.scenes[0], outputs, unused).log_error);
    }
    logs[index] = (own - best) / 2;
  });
  return std::exp(std::reduce(logs.begin(), logs.end()) / static_cast<double>(logs.size()));
}

}  // namespace

TrainedGuide train_guide(const GuideRecipe& recipe, ThreadPool& pool, const std::function<void(double)>& progress) {
  set_up_torch();
  const UNet network(recipe.seed);
  RotatedAdam optimiser(network.parameters());
  std::array<std::vector<torch::Tensor>, kSceneShards> gradients;
  for (size_t step = 0; step < recipe.steps; ++step) {
    pool.parallel_for(kSceneShards, [&](size_t shard, size_t /*worker*/) {
      gradients[shard] =
          gradient_on(Batch(kSide, kShardScenes, recipe.seed, (step * kSceneShards + shard) * kShardScenes), network);
    });
    const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(recipe.steps);
    pool.parallel_for(optimiser.layers(), [&](size_t layer, size_t /*worker*/) {
      optimiser.step(layer, gradients[0][2 * layer] + gradients[1][2 * layer],
                     gradients[0][2 * layer + 1] + gradients[1][2 * layer + 1], guide_rate_at(done));
    });
    if (progress) progress(static_cast<double>(step + 1) / static_cast<double>(recipe.steps));
  }

  TrainedGuide guide{.scenes = recipe.steps * kSceneShards * kShardScenes,
                     .error_ratio = error_ratio(network, recipe.seed, pool)};
  for (size_t layer = 0; layer < guide.weights.layers.size(); ++layer)
    guide.weights.layers[layer] = {values_of(network.parameters()[2 * layer]),
                                   values_of(network.parameters()[2 * layer + 1])};
  const Batch check(GuideWeights::kCheckSide, 1, ~recipe.seed, 0);
  guide.weights.check_inputs = values_of(check.inputs);
  guide.weights.check_outputs = values_of(network.forward(check.inputs));
  return guide;
}

}  // namespace annflim
