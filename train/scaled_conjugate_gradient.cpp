#include "train/scaled_conjugate_gradient.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace annflim {
namespace {

double dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

}  // namespace

ScaledConjugateGradient::ScaledConjugateGradient(Cost cost, std::vector<float> start)
    : cost_(std::move(cost)),
      weights_(std::move(start)),
      gradient_(weights_),
      direction_(weights_),
      trial_(weights_),
      trial_gradient_(weights_),
      value_(cost_(weights_, gradient_)) {
  std::ranges::transform(gradient_, direction_.begin(), std::negate());
}

double ScaledConjugateGradient::try_step(double length) {
  for (size_t k = 0; k < weights_.size(); ++k) trial_[k] = static_cast<float>(weights_[k] + length * direction_[k]);
  return cost_(trial_, trial_gradient_);
}

void ScaledConjugateGradient::step() {
  const double squared_length = dot(direction_, direction_);
  if (!(squared_length > 1e-30)) return;
  const double slope = -dot(direction_, gradient_);
  if (has_moved_) {
    // Far longer than Møller's probe, which floats could not resolve.
    const double probe = 1e-2 / std::sqrt(squared_length);
    try_step(probe);
    curvature_ = (dot(direction_, trial_gradient_) + slope) / probe;
  }
  if (curvature_ + damping_ * squared_length <= 0) damping_ = -2 * curvature_ / squared_length;
  const double damped = curvature_ + damping_ * squared_length;
  const double value = try_step(slope / damped);
  const double agreement = 2 * damped * (value_ - value) / (slope * slope);

  has_moved_ = agreement >= 0;
  if (agreement >= 0.75) damping_ /= 4;
  if (!(agreement >= 0.25)) damping_ += damped * (std::isfinite(agreement) ? 1 - agreement : 4) / squared_length;
  if (!has_moved_) return;
  const double carried =
      std::max((dot(trial_gradient_, trial_gradient_) - dot(trial_gradient_, gradient_)) / slope, 0.0);
  for (size_t k = 0; k < weights_.size(); ++k)
    direction_[k] = static_cast<float>(carried * direction_[k] - trial_gradient_[k]);
  std::swap(weights_, trial_);
  std::swap(gradient_, trial_gradient_);
  value_ = value;
}

}  // namespace annflim
