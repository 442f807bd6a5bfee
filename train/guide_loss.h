#pragma once

#include <span>

#include "synth/scenes/scene.h"

namespace annflim {

struct GuideLoss {
  /// The logarithm of the mean squared error of the binned delays, so that dim and bright scenes count alike.
  double log_error = 0;
  /// The negative log-likelihood of each pixel's error under its blur. It changes nothing but the blur.
  double surprise = 0;
};

/// `outputs` are the last layer's, (pixel, guide::kOutputs). The gradient by them is that of the error and a tenth of
/// the surprise. It is written out by hand, since automatic differentiation would keep 500 weights for each pixel.
GuideLoss guide_loss(const Scene& scene, std::span<const float> outputs, std::span<float> gradient);

}  // namespace annflim
