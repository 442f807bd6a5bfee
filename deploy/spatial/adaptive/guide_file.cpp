#include "deploy/spatial/adaptive/guide_file.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/io/safetensors.h"

namespace annflim {
namespace {

/// Calls `visit` with the name, the shape and the values of each tensor.
template <class Weights, class Visit>
void for_each_tensor(Weights& weights, Visit visit) {
  using Shape = std::vector<size_t>;
  for (size_t index = 0; index < guide::kLayers.size(); ++index) {
    const guide::Layer& layer = guide::kLayers[index];
    visit(fmt::format("layer.{}.weight", index), Shape{layer.outputs, 3, 3, layer.inputs},
          weights.layers[index].weight);
    visit(fmt::format("layer.{}.bias", index), Shape{layer.outputs}, weights.layers[index].bias);
  }
  constexpr size_t kSide = GuideWeights::kCheckSide;
  visit("check.inputs", Shape{kSide, kSide, guide::kInputs}, weights.check_inputs);
  visit("check.outputs", Shape{kSide, kSide, guide::kOutputs}, weights.check_outputs);
}

}  // namespace

bool GuideWeights::passes_check(std::span<const float> outputs) const {
  return std::ranges::equal(outputs, check_outputs, [](float found, float wanted) {
    return std::abs(found - wanted) <= 2e-3 * (1 + std::abs(wanted));
  });
}

GuideWeights GuideWeights::parse(std::string_view bytes, std::string_view name) {
  Safetensors file = Safetensors::parse(bytes, name);
  GuideWeights weights;
  for_each_tensor(weights, [&](const std::string& key, const std::vector<size_t>& shape, std::vector<float>& values) {
    if (file.tensors[key].shape != shape)
      bad_data("{} is no guide for this program: its {} has another shape", name, key);
    values = std::move(file.tensors[key].values);
  });
  return weights;
}

std::string GuideWeights::serialise(const std::string& training) const {
  Safetensors file{{{"format", "annflim guide"}, {"training", training}}};
  for_each_tensor(*this, [&](const std::string& key, const std::vector<size_t>& shape,
                             const std::vector<float>& values) { file.tensors[key] = {shape, values}; });
  return file.serialise();
}

}  // namespace annflim
