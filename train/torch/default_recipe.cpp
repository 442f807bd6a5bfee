#include "train/torch/default_recipe.h"

#include <torch/csrc/autograd/autograd.h>

#include <array>
#include <cmath>

#include "train/torch/layers.h"
#include "train/torch/rotated_adam.h"

namespace annflim {
namespace {

/// A batch is split in this many parts, whatever the number of threads, so that they do not change the model.
constexpr size_t kShards = 2;
constexpr int64_t kShardHistograms = 1024;
constexpr double kPeakRate = 4e-3;
constexpr float kBiasWeight = 10;
/// The mean lifetime is what conditions are compared by.
constexpr float kMeanBiasWeight = 16;

Network untrained(const Recipe& recipe, const Examples& examples) {
  Random random(recipe.seed, ~uint64_t{1});
  const size_t count = examples.outputs.size();
  Network network{examples.input,
                  random_layers(examples.input.size(), recipe.layers, recipe.activation, random),
                  {{Layer{std::vector<float>(2 * count * recipe.layers.back()), std::vector<float>(2 * count)}}},
                  examples.outputs};
  for (size_t index = 0; index < count; ++index) {
    network.outputs[index].unit = index;
    network.outputs[index].sigma_unit = count + index;
  }
  return network;
}

class Loss {
 public:
  Loss(const Recipe& recipe, const std::vector<NetworkOutput>& outputs, torch::Device device)
      : is_low_bias_(recipe.objective == Recipe::Objective::kLowBias) {
    std::vector<float> low;
    std::vector<float> high;
    std::vector<float> weight;
    std::vector<float> bias_weight;
    for (const NetworkOutput& output : outputs) {
      const double scale = output.scale > 0 ? output.scale : 1;
      low.push_back(static_cast<float>((output.clip.low - output.offset) / scale));
      high.push_back(static_cast<float>((output.clip.high - output.offset) / scale));
      // The lifetimes and fractions are what the network is for.
      weight.push_back(output.scale == 0 ? 0 : output.quantity >= Quantity::kTauIntensity ? 0.25F : 1);
      bias_weight.push_back(output.quantity == Quantity::kTauMean ? kMeanBiasWeight : kBiasWeight);
    }
    const auto kept = [&](const std::vector<float>& values) { return tensor_of(values).clone().to(device); };
    low_ = kept(low);
    high_ = kept(high);
    weight_ = kept(weight);
    bias_weight_ = kept(bias_weight);
  }

  /// The loss's gradient by the last layer, which is cheaper to write down than to trace.
  /// All tensors are (points, repeats, columns).
  ///
  /// Each mean has its squared error over its sigma; over the variance, the rare decays with large errors would be
  /// neglected. Low-bias adds a multiple of the squared bias, which for K
  /// errors e of one point is estimated without bias by ((sum e)^2 - sum e^2) / (K (K - 1)). Each sigma has the
  /// Gaussian likelihood of the error that a user would see: after clipping, and against the truth.
  torch::Tensor gradient(const torch::Tensor& units, const torch::Tensor& labels, const torch::Tensor& truth) const {
    const int64_t count = labels.size(2);
    const int64_t repeats = labels.size(1);
    const torch::Tensor mean = units.narrow(2, 0, count).contiguous();
    const torch::Tensor variance = units.narrow(2, count, count).mul(2).clamp_(-20, 10).exp_();
    const torch::Tensor by_sigma =
        (mean.clamp(low_, high_).sub_(truth).square_().div_(variance)).clamp_max_(kLargestScore).neg_().add_(1);
    torch::Tensor by_mean = mean - labels;
    if (is_low_bias_) {
      by_mean.addcmul_(by_mean.sum(1, true) - by_mean, bias_weight_, 1 / static_cast<double>(repeats - 1));
      // One weight for all histograms of a point: weights that followed the noise would hide a bias.
      by_mean.div_(variance.mean(1, true).sqrt_());
    } else {
      by_mean.div_(variance.sqrt());
    }
    return torch::cat({by_mean.mul_(weight_), by_sigma.mul_(weight_).mul_(kSigmaWeight)}, 2);
  }

 private:
  static constexpr double kLargestScore = 400;
  /// A sigma need only be right to a few percent, so the shared layers serve the means first.
  static constexpr double kSigmaWeight = 0.25;

  bool is_low_bias_;
  torch::Tensor low_, high_, weight_, bias_weight_;
};

/// One cycle: a short rise, and a straight fall to zero.
double rate_at(double done) { return kPeakRate * std::min(done / 0.02, (1 - done) / 0.98); }

}  // namespace

Network train_default(const Recipe& recipe, const Examples& examples, ThreadPool& pool, const Progress& progress) {
  Network network = untrained(recipe, examples);
  const torch::Device device = examples.inputs.device();
  const TorchLayers layers(network, device);
  const Loss loss(recipe, network.outputs, device);
  RotatedAdam optimiser(layers.parameters());
  const int64_t repeats = examples.inputs.size(1);
  const int64_t points = std::max<int64_t>(kShardHistograms / repeats, 8);
  std::array<std::vector<torch::Tensor>, kShards> gradients;

  for (size_t step = 0; step < recipe.steps; ++step) {
    pool.parallel_for(kShards, [&](size_t shard, size_t /*worker*/) {
      Random random(recipe.seed + 1, ~(step * kShards + shard));
      torch::Tensor chosen = torch::empty({points}, torch::kLong);
      std::generate_n(chosen.data_ptr<int64_t>(), points, [&] { return random.below(examples.inputs.size(0)); });
      chosen = chosen.to(device);
      const torch::Tensor units = layers.forward(examples.inputs.index_select(0, chosen).flatten(0, 1));
      const torch::Tensor truth = examples.truth.index_select(0, chosen);
      const torch::Tensor by_units =
          loss.gradient(units.detach().view({points, repeats, -1}),
                        recipe.mle_labels ? examples.labels.index_select(0, chosen) : truth, truth);
      gradients[shard] = torch::autograd::grad({units}, layers.parameters(), {by_units.flatten(0, 1)});
    });
    const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(recipe.steps);
    pool.parallel_for(optimiser.layers(), [&](size_t layer, size_t /*worker*/) {
      for (size_t shard = 1; shard < kShards; ++shard) {
        for (const size_t index : {2 * layer, 2 * layer + 1}) gradients[0][index].add_(gradients[shard][index]);
      }
      optimiser.step(layer, gradients[0][2 * layer], gradients[0][2 * layer + 1], rate_at(done));
    });
    if (progress) progress(static_cast<double>(step + 1) / static_cast<double>(recipe.steps));
  }
  layers.copy_to(network);
  return network;
}

}  // namespace annflim
