#pragma once

#include <torch/types.h>

#include <vector>

namespace annflim {

/// Adam in the eigenbasis of each layer's gradient covariance (SOAP: Vyas and others, 2024).
/// Decay parameters are so strongly correlated that plain Adam crawls; for layers this small, rotating costs little.
class RotatedAdam {
 public:
  /// Weights and biases in turn, which `step` changes in place.
  explicit RotatedAdam(const std::vector<torch::Tensor>& parameters);

  size_t layers() const { return layers_.size(); }
  /// Layers are independent, and may step on different threads.
  void step(size_t layer, const torch::Tensor& weight_gradient, const torch::Tensor& bias_gradient, double rate);

 private:
  struct State {
    torch::Tensor weight, bias;
    torch::Tensor momentum;  ///< With the bias as a last column, as are the rest.
    torch::Tensor variance;  ///< In the rotated basis.
    torch::Tensor row_covariance, column_covariance;
    torch::Tensor rows, columns;  ///< The bases.
    int steps = 0;
  };

  std::vector<State> layers_;
};

}  // namespace annflim
