#pragma once

// A network as the back ends are told of it.

#include <cstddef>
#include <vector>

#include "deploy/core/quantity.h"

namespace annflim {

/// How the counts N of the window, with total n, become raw inputs.
enum class InputTransform {
  kProjection,  ///< P N / n, and then log n.
  kShare,       ///< N / n.
  kLog10,       ///< log10(N + 1).
};

enum class Activation { kLinear, kRelu, kSigmoid, kTanh };

/// Each input is (raw - offset) * scale.
///
/// A projection never meets more noise than it was trained on: with n below the trained range its inputs shrink by
/// sqrt(n / lowest n) and its sigmas grow by the inverse, and log n stays at the range's ends. The other transforms
/// scale such a histogram to the nearer end.
struct NetworkInput {
  InputTransform transform = InputTransform::kProjection;
  std::vector<float> projection;  ///< (inputs - 1, window bins)
  std::vector<float> offset;
  std::vector<float> scale;
  /// Empty, or for each input of a projection the photons h at which it is half noise. It is multiplied by n / (n + h).
  std::vector<float> half_photons;

  size_t size() const { return offset.size(); }
};

struct Layer {
  std::vector<float> weight;  ///< (outputs, inputs)
  std::vector<float> bias;
  Activation activation = Activation::kLinear;

  size_t outputs() const { return bias.size(); }
  size_t inputs() const { return weight.size() / bias.size(); }
};

/// Units count through the last layers of all groups; -1 is none. NetworkOutput gives the arithmetic.
struct OutputTable {
  int unit = -1, sigma_unit = -1;
  float offset = 0, scale = 0, clip_low = 0, clip_high = 0;
  float inside_low = 0, inside_high = 0;  ///< An estimate that is not strictly inside is at a limit.
  bool per_photon = false;
};

/// What comes before a network's first layer and after its last.
struct NetworkEnds {
  InputTransform transform = InputTransform::kProjection;
  float photons_low = 0, photons_high = 0;
  /// Data that come this late are moved back. It is for the transforms other than the projection, whose weights are
  /// moved instead.
  float drift_bins = 0;
  int components = 0;
  bool derives_means = false;  ///< It has no unit for tau_mean.
  PerQuantity<OutputTable> outputs;
};

/// A trunk of layers, whose last one feeds each group of layers.
struct NetworkPlan {
  NetworkEnds ends;
  NetworkInput input;
  std::vector<Layer> trunk;
  std::vector<std::vector<Layer>> groups;
};

}  // namespace annflim
