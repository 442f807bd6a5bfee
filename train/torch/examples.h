#pragma once

#include <torch/types.h>

#include "synth/training_set.h"
#include "train/recipe.h"

namespace annflim {

/// A training set as the layers see it, and the scaling that took it there.
struct Examples {
  NetworkInput input;
  std::vector<NetworkOutput> outputs;  ///< Not yet placed in groups and units.
  torch::Tensor inputs;                ///< (points, repeats, inputs)
  torch::Tensor labels;                ///< (points, repeats, outputs)
  torch::Tensor truth;                 ///< Likewise; the same tensor where the labels are the truth.
};

Examples make_examples(const Recipe& recipe, const TrainingSet& set, ThreadPool& pool, const Progress& progress);

/// The inputs before their offset and scale, of (histograms, window bins) counts. See NetworkInput.
torch::Tensor raw_inputs(const NetworkInput& input, Interval photons, const torch::Tensor& counts);
/// Applies offset and scale in place. `totals` is (histograms, 1).
void scale_inputs(const NetworkInput& input, Interval photons, const torch::Tensor& totals, torch::Tensor& raw);

/// A view of values that outlive it.
torch::Tensor tensor_of(std::span<const float> values);
std::vector<float> values_of(const torch::Tensor& tensor);

}  // namespace annflim
