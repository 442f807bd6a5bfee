#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/maths/guide_tables.h"

namespace annflim {

/// The trained part of guide::kLayers.
struct GuideWeights {
  struct Layer {
    std::vector<float> weight;  ///< (outputs, rows, columns, inputs)
    std::vector<float> bias;
  };

  static constexpr size_t kCheckSide = 12;

  std::array<Layer, guide::kLayers.size()> layers;
  /// The last layer's outputs for `check_inputs`, by the trainer's own arithmetic.
  std::vector<float> check_outputs;
  std::vector<float> check_inputs;  ///< (pixel, guide::kInputs)

  bool passes_check(std::span<const float> outputs) const;

  /// Throws, naming the file, unless it has this program's layers.
  static GuideWeights parse(std::string_view bytes, std::string_view name);
  std::string serialise(const std::string& training) const;
};

}  // namespace annflim
