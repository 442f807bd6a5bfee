#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "deploy/network/model.h"
#include "deploy/options/options.h"

namespace annflim {

/// How a network is shaped and trained. docs/networks.md says why the defaults are what they are.
struct Recipe {
  enum class Objective : uint8_t { kLowBias, kLowNoise };
  static constexpr std::array<std::string_view, 2> kObjectiveNames{"low-bias", "low-noise"};
  static constexpr std::array<std::string_view, 2> kLabelNames{"truth", "mle"};
  static constexpr std::array<std::string_view, 3> kNames{"default", "classic", "guide"};

  bool is_classic = false;

  Objective objective = Objective::kLowBias;
  bool mle_labels = false;
  InputTransform transform = InputTransform::kProjection;
  size_t projection = 15;
  std::vector<size_t> layers{32, 32};
  std::vector<size_t> group_layers;
  Activation activation = Activation::kRelu;
  size_t steps = 0;
  size_t points = 0;  ///< Of the set that it generates where it is given none.
  size_t repeats = 16;
  uint64_t seed = 1;
  bool on_gpu = false;
};

Recipe read_recipe(const Options& options);

}  // namespace annflim
