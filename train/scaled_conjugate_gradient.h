#pragma once

#include <functional>
#include <span>
#include <vector>

namespace annflim {

/// Møller's scaled conjugate gradient (1993): the step's length comes from the curvature along the direction, damped
/// as in Levenberg-Marquardt, in place of a line search.
class ScaledConjugateGradient {
 public:
  /// Returns the cost at some weights, and fills its gradient.
  using Cost = std::function<double(std::span<const float> weights, std::span<float> gradient)>;

  ScaledConjugateGradient(Cost cost, std::vector<float> start);

  void step();
  const std::vector<float>& weights() const { return weights_; }

 private:
  /// Evaluates at the weights plus `length` times the direction, into `trial_` and `trial_gradient_`.
  double try_step(double length);

  Cost cost_;
  std::vector<float> weights_, gradient_, direction_, trial_, trial_gradient_;
  double value_;
  double damping_ = 1e-4;
  double curvature_ = 0;
  bool has_moved_ = true;
};

}  // namespace annflim
