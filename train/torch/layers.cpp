#include "train/torch/layers.h"

#include <cmath>

#include "train/torch/examples.h"

namespace annflim {
namespace {

template <class Owner, class Visit>
void for_each_layer(Owner& network, Visit visit) {
  for (auto& layer : network.trunk) visit(layer);
  for (auto& group : network.groups) {
    for (auto& layer : group) visit(layer);
  }
}

std::vector<Activation> activations_of(const std::vector<Layer>& layers) {
  std::vector<Activation> activations(layers.size());
  std::ranges::transform(layers, activations.begin(), &Layer::activation);
  return activations;
}

}  // namespace

TorchLayers::TorchLayers(const Network& network, torch::Device device) : trunk_(activations_of(network.trunk)) {
  for (const std::vector<Layer>& group : network.groups) groups_.push_back(activations_of(group));
  for_each_layer(network, [&](const Layer& layer) {
    parameters_.push_back(
        tensor_of(layer.weight).view({static_cast<int64_t>(layer.outputs()), -1}).clone().to(device).requires_grad_());
    parameters_.push_back(tensor_of(layer.bias).clone().to(device).requires_grad_());
  });
}

torch::Tensor TorchLayers::run(const std::vector<Activation>& layers, torch::Tensor values, size_t& next) const {
  for (const Activation activation : layers) {
    values = torch::linear(values, parameters_[next], parameters_[next + 1]);
    next += 2;
    if (activation == Activation::kRelu) values.relu_();
    if (activation == Activation::kSigmoid) values.sigmoid_();
    if (activation == Activation::kTanh) values.tanh_();
  }
  return values;
}

torch::Tensor TorchLayers::forward(const torch::Tensor& inputs) const {
  size_t next = 0;
  const torch::Tensor shared = run(trunk_, inputs, next);
  std::vector<torch::Tensor> ends;
  ends.reserve(groups_.size());
  for (const std::vector<Activation>& group : groups_) ends.push_back(run(group, shared, next));
  return ends.size() == 1 ? ends[0] : torch::cat(ends, 1);
}

void TorchLayers::assign(std::span<const float> weights) const {
  for (const torch::Tensor& parameter : parameters_) {
    parameter.data().copy_(tensor_of(weights.first(parameter.numel())).view(parameter.sizes()));
    weights = weights.subspan(parameter.numel());
  }
}

torch::Tensor flattened(const std::vector<torch::Tensor>& tensors) {
  std::vector<torch::Tensor> rows(tensors.size());
  std::ranges::transform(tensors, rows.begin(), [](const torch::Tensor& tensor) { return tensor.flatten(); });
  return torch::cat(rows);
}

void TorchLayers::copy_to(Network& network) const {
  size_t next = 0;
  for_each_layer(network, [&](Layer& layer) {
    layer.weight = values_of(parameters_[next++]);
    layer.bias = values_of(parameters_[next++]);
  });
}

std::vector<Layer> random_layers(size_t inputs, const std::vector<size_t>& sizes, Activation activation,
                                 Random& random) {
  std::vector<Layer> layers;
  for (const size_t size : sizes) {
    Layer layer{std::vector<float>(size * inputs), std::vector<float>(size), activation};
    const double gain = activation == Activation::kSigmoid ? 3 : 1;
    const double reach = gain * std::sqrt(3 / static_cast<double>(inputs));
    for (float& weight : layer.weight) weight = static_cast<float>(reach * (2 * random.uniform() - 1));
    layers.push_back(std::move(layer));
    inputs = size;
  }
  return layers;
}

SelfCheck reference_outputs(const Model& model, std::vector<float> counts) {
  const torch::NoGradGuard no_gradients;
  const Network& network = model.network;
  const torch::Tensor histograms = tensor_of(counts).view({-1, static_cast<int64_t>(model.instrument.window.size())});
  const torch::Tensor photons = histograms.sum(1);
  torch::Tensor inputs = raw_inputs(network.input, model.photons, histograms);
  scale_inputs(network.input, model.photons, photons.unsqueeze(1), inputs);
  const torch::Tensor units = TorchLayers(network).forward(inputs);

  PerQuantity<torch::Tensor> values;
  std::vector<torch::Tensor> sigmas;
  for (const NetworkOutput& output : network.outputs) {
    size_t first = 0;
    for (size_t group = 0; group < output.group; ++group) first += network.groups[group].back().outputs();
    const auto unit = [&](size_t index) { return units.select(1, static_cast<int64_t>(first + index)); };
    torch::Tensor value = (unit(output.unit) * output.scale + output.offset).clamp(output.clip.low, output.clip.high);
    torch::Tensor sigma = torch::zeros_like(value);
    if (const std::optional<size_t> sigma_unit = output.sigma_unit) {
      sigma = (unit(*sigma_unit).clamp_max(20).exp() * output.scale * (model.photons.low / photons).clamp_min(1).sqrt())
                  .clamp_max(output.clip.span());
      if (output.per_photon) sigma = (photons * (photons * sigma.square() + value.square())).sqrt();
    }
    if (output.per_photon) {
      value = value * photons;
    } else if (output.quantity == Quantity::kAmplitude && network.input.transform == InputTransform::kLog10) {
      value = value * photons / photons.clamp(model.photons.low, model.photons.high);
    }
    values[output.quantity] = value;
    sigmas.push_back(sigma);
  }
  for (int k = model.ranges.components - 2; k >= 0; --k) values[kLifetimes[k]].clamp_max_(values[kLifetimes[k + 1]]);
  if (model.ranges.components == 3) values[Quantity::kFraction2].clamp_max_(1 - values[Quantity::kFraction1]);

  std::vector<torch::Tensor> columns;
  columns.reserve(network.outputs.size());
  for (const NetworkOutput& output : network.outputs) columns.push_back(values[output.quantity]);
  return {std::move(counts), values_of(torch::stack(columns, 1)), values_of(torch::stack(sigmas, 1))};
}

}  // namespace annflim
