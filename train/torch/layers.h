#pragma once

#include <torch/types.h>

#include "deploy/core/random.h"
#include "deploy/network/model.h"

namespace annflim {

/// A network's layers as tensors that can be trained.
class TorchLayers {
 public:
  explicit TorchLayers(const Network& network, torch::Device device = torch::kCPU);

  /// The last layers of all groups, side by side.
  torch::Tensor forward(const torch::Tensor& inputs) const;
  /// Each layer's weight and then its bias.
  const std::vector<torch::Tensor>& parameters() const { return parameters_; }
  /// Sets all parameters from one vector, in their order.
  void assign(std::span<const float> weights) const;
  void copy_to(Network& network) const;

 private:
  torch::Tensor run(const std::vector<Activation>& layers, torch::Tensor values, size_t& next) const;

  std::vector<Activation> trunk_;
  std::vector<std::vector<Activation>> groups_;
  std::vector<torch::Tensor> parameters_;
};

torch::Tensor flattened(const std::vector<torch::Tensor>& tensors);

/// Hidden layers with random weights that keep their inputs' variance.
std::vector<Layer> random_layers(size_t inputs, const std::vector<size_t>& sizes, Activation activation,
                                 Random& random);

/// What the model is to give for some counts, by LibTorch's arithmetic and nothing of the runtime's.
SelfCheck reference_outputs(const Model& model, std::vector<float> counts);

}  // namespace annflim
