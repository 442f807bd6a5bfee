#include "train/torch/rotated_adam.h"

#include <cmath>

namespace annflim {
namespace {

constexpr double kMomentum = 0.95;
constexpr double kMemory = 0.99;
constexpr int kStepsPerBasis = 20;

/// In ascending order of eigenvalue, which changes slowly enough for each direction to keep its variance.
torch::Tensor eigenvectors(const torch::Tensor& covariance) {
  return std::get<1>(torch::linalg_eigh(covariance.to(torch::kDouble))).to(torch::kFloat).contiguous();
}

}  // namespace

RotatedAdam::RotatedAdam(const std::vector<torch::Tensor>& parameters) {
  for (size_t index = 0; index < parameters.size(); index += 2) {
    const int64_t rows = parameters[index].size(0);
    const int64_t columns = parameters[index].size(1) + 1;
    const auto zeros = [&](int64_t height, int64_t width) {
      return torch::zeros({height, width}, parameters[index].device());
    };
    layers_.push_back({parameters[index].detach(), parameters[index + 1].detach(), zeros(rows, columns),
                       zeros(rows, columns), zeros(rows, rows), zeros(columns, columns)});
  }
}

void RotatedAdam::step(size_t layer, const torch::Tensor& weight_gradient, const torch::Tensor& bias_gradient,
                       double rate) {
  State& state = layers_[layer];
  const torch::Tensor gradient = torch::cat({weight_gradient, bias_gradient.unsqueeze(1)}, 1);
  state.row_covariance.addmm_(gradient, gradient.t(), kMemory, 1 - kMemory);
  state.column_covariance.addmm_(gradient.t(), gradient, kMemory, 1 - kMemory);
  if (state.steps++ % kStepsPerBasis == 0) {
    state.rows = eigenvectors(state.row_covariance);
    state.columns = eigenvectors(state.column_covariance);
  }
  const auto rotated = [&](const torch::Tensor& matrix) { return state.rows.t().mm(matrix).mm(state.columns); };
  state.momentum.lerp_(gradient, 1 - kMomentum);
  state.variance.lerp_(rotated(gradient).square_(), 1 - kMemory);
  const double unbiased = std::sqrt(1 - std::pow(kMemory, state.steps)) / (1 - std::pow(kMomentum, state.steps));
  const torch::Tensor direction =
      rotated(state.momentum).div_(state.variance.sqrt().add_(1e-12)).mul_(unbiased).clamp_(-1, 1);
  const torch::Tensor change = state.rows.mm(direction).mm(state.columns.t());
  state.weight.sub_(change.slice(1, 0, -1), rate);
  state.bias.sub_(change.select(1, -1), rate);
}

}  // namespace annflim
