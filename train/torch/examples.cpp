#include "train/torch/examples.h"

#include <algorithm>

#include "deploy/io/cube.h"
#include "deploy/network/specialise.h"

namespace annflim {
namespace {

/// (histograms, outputs), in physical units. A label without a value is replaced by the truth.
torch::Tensor columns_of(const Maps& maps, const std::vector<NetworkOutput>& outputs) {
  std::vector<torch::Tensor> columns;
  for (const NetworkOutput& output : outputs) {
    const torch::Tensor column = tensor_of(maps.value(output.quantity));
    columns.push_back(output.per_photon ? column / tensor_of(maps.value(Quantity::kPhotons)) : column);
  }
  return torch::stack(columns, 1);
}

std::vector<DecayParameters> spread_over(const Ranges& ranges) {
  std::vector<DecayParameters> decays(512);
  for (size_t index = 0; index < decays.size(); ++index) decays[index] = ranges.spread(index);
  return decays;
}

/// The classic recipe takes each column's ends to -1 and 1; the default its mean to 0 and its deviation to 1.
std::pair<torch::Tensor, torch::Tensor> centre_and_spread(const Recipe& recipe, const torch::Tensor& values) {
  if (!recipe.is_classic) return {values.mean(0), values.std(0)};
  return {(values.amax(0) + values.amin(0)) / 2, (values.amax(0) - values.amin(0)) / 2};
}

void fit_input_scaling(const Recipe& recipe, NetworkInput& input, const torch::Tensor& raw) {
  const auto [centre, spread] = centre_and_spread(recipe, raw);
  input.offset = values_of(centre);
  input.scale = values_of(torch::where(spread > 1e-5, 1 / spread, 0.0));
}

std::vector<NetworkOutput> outputs_for(const Recipe& recipe, const Ranges& ranges) {
  std::vector<NetworkOutput> outputs;
  for (const Quantity quantity : ranges.estimates()) {
    const bool is_derived = quantity == Quantity::kTauMean || quantity == Quantity::kTauIntensity;
    if (recipe.is_classic && (is_derived || (quantity >= Quantity::kBackground && ranges.of(quantity).fixed())))
      continue;
    // Only the logarithms of the counts tell a network the amplitude itself.
    outputs.push_back({.quantity = quantity,
                       .per_photon = quantity == Quantity::kAmplitude &&
                                     !(recipe.is_classic && recipe.transform == InputTransform::kLog10)});
  }
  return outputs;
}

void fit_output_scaling(const Recipe& recipe, Examples& examples, const Ranges& ranges) {
  for (size_t index = 0; index < examples.outputs.size(); ++index) {
    NetworkOutput& output = examples.outputs[index];
    const torch::Tensor truth = examples.truth.select(1, static_cast<int64_t>(index));
    output.clip = clip_for(output.quantity, ranges, truth.max().item<double>());
    const auto [centre, spread] = centre_and_spread(recipe, truth.to(torch::kDouble));
    output.offset = centre.item<double>();
    output.scale = spread.item<double>();
    const bool is_fixed = output.scale <= 1e-6 * output.offset;
    if (is_fixed) output.scale = 0;
    const auto rescale = [&](const torch::Tensor& all) {
      all.select(1, static_cast<int64_t>(index)).sub_(output.offset).mul_(is_fixed ? 0 : 1 / output.scale);
    };
    rescale(examples.truth);
    if (!examples.labels.is_same(examples.truth)) rescale(examples.labels);
  }
}

}  // namespace

torch::Tensor tensor_of(std::span<const float> values) {
  return torch::from_blob(const_cast<float*>(values.data()), {std::ssize(values)}, torch::kFloat);
}

std::vector<float> values_of(const torch::Tensor& tensor) {
  const torch::Tensor flat = tensor.detach().to(torch::kCPU, torch::kFloat).contiguous();
  return {flat.data_ptr<float>(), flat.data_ptr<float>() + flat.numel()};
}

torch::Tensor raw_inputs(const NetworkInput& input, Interval photons, const torch::Tensor& counts) {
  const torch::Tensor totals = counts.sum(1, true).clamp_min(1e-6);
  const torch::Tensor trained = totals.clamp(photons.low, photons.high);
  if (input.transform == InputTransform::kShare) return counts / totals;
  if (input.transform == InputTransform::kLog10) return (counts * (trained / totals) + 1).log10();
  return torch::cat({counts.mm(tensor_of(input.projection).view({-1, counts.size(1)}).t()) / totals, trained.log()}, 1);
}

void scale_inputs(const NetworkInput& input, Interval photons, const torch::Tensor& totals, torch::Tensor& raw) {
  raw.sub_(tensor_of(input.offset)).mul_(tensor_of(input.scale));
  if (input.transform == InputTransform::kProjection)
    raw.slice(1, 0, -1).mul_((totals / photons.low).clamp_max(1).sqrt());
}

Examples make_examples(const Recipe& recipe, const TrainingSet& set, ThreadPool& pool, const Progress& progress) {
  const TrainingSet::Design& design = set.design();
  const Experiment& experiment = design.experiment;
  const IndexRange window = experiment.instrument.window;
  Examples examples{.input = {recipe.transform}, .outputs = outputs_for(recipe, experiment.ranges)};
  size_t inputs = window.size();
  if (recipe.transform == InputTransform::kProjection) {
    inputs = std::min(recipe.projection + 1, window.size());
    examples.input.projection =
        informative_projection(experiment.instrument, spread_over(experiment.ranges), inputs - 1);
  }
  require_memory(4.0 * static_cast<double>(design.histograms() * (inputs + 2 * examples.outputs.size())),
                 "so large a training set");

  const auto count = static_cast<int64_t>(design.histograms());
  const torch::Tensor totals = torch::empty({count, 1});
  examples.inputs = torch::empty({count, static_cast<int64_t>(inputs)});
  examples.truth = torch::empty({count, std::ssize(examples.outputs)});
  examples.labels = recipe.mle_labels ? torch::empty_like(examples.truth) : examples.truth;
  set.for_each_chunk(recipe.mle_labels, pool, progress, [&](size_t first, const Histograms& chunk) {
    const auto rows = [&](const torch::Tensor& all) {
      return all.narrow(0, static_cast<int64_t>(first), static_cast<int64_t>(chunk.size()));
    };
    const torch::Tensor counts =
        tensor_of(chunk.counts)
            .view({-1, static_cast<int64_t>(chunk.bins)})
            .narrow(1, static_cast<int64_t>(window.begin), static_cast<int64_t>(window.size()));
    rows(totals).copy_(counts.sum(1, true));
    rows(examples.inputs).copy_(raw_inputs(examples.input, experiment.photons, counts));
    rows(examples.truth).copy_(columns_of(chunk.truth, examples.outputs));
    if (!chunk.mle) return;
    const torch::Tensor labels = columns_of(*chunk.mle, examples.outputs);
    rows(examples.labels).copy_(torch::where(labels.isfinite(), labels, rows(examples.truth)));
  });

  fit_input_scaling(recipe, examples.input, examples.inputs);
  scale_inputs(examples.input, experiment.photons, totals, examples.inputs);
  fit_output_scaling(recipe, examples, experiment.ranges);
  for (torch::Tensor* tensor : {&examples.inputs, &examples.truth, &examples.labels}) {
    *tensor = tensor->view({static_cast<int64_t>(design.points), static_cast<int64_t>(design.repeats), -1});
  }
  return examples;
}

}  // namespace annflim
