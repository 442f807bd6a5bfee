#include "deploy/network/model_file.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/input_file.h"
#include "deploy/io/safetensors.h"
#include "deploy/network/experiment_json.h"

namespace annflim {
namespace {

constexpr const char* kFormat = "annflim model";

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("xxh128:{:016x}{:016x}", hash.high64, hash.low64);
}

/// Of the names and contents, so that it survives another program's saving them in another order.
std::string checksum_of(const Safetensors& file) {
  std::string all;
  for (const auto& [key, text] : file.metadata) {
    if (key != "checksum") all.append(key).append(text);
  }
  for (const auto& [name, tensor] : file.tensors) {
    all.append(name).append(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float));
  }
  return hash_of(all);
}

void expect(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error(what);
}

template <class Enum, size_t Count>
Enum named(const std::array<std::string_view, Count>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  expect(found != names.end(), fmt::format("{:?} is unknown", name));
  return static_cast<Enum>(found - names.begin());
}

Quantity quantity_named(const std::string& name) {
  const auto quantity = find_quantity(name);
  expect(quantity && quantity < Quantity::kG, fmt::format("{:?} is no output of a network", name));
  return quantity.value_or(Quantity::kTauMean);
}

Json write_layers(const std::vector<Layer>& layers, const std::string& prefix, Safetensors& file) {
  Json list = Json::array();
  for (const Layer& layer : layers) {
    const std::string name = fmt::format("{}.{}", prefix, list.size());
    file.tensors[name + ".weight"] = {{layer.outputs(), layer.inputs()}, layer.weight};
    file.tensors[name + ".bias"] = {{layer.outputs()}, layer.bias};
    list.push_back({{"name", name}, {"activation", kActivationNames[static_cast<size_t>(layer.activation)]}});
  }
  return list;
}

Json write_network(const Network& network, size_t bins, Safetensors& file) {
  const NetworkInput& input = network.input;
  file.tensors["input.offset"] = {{input.size()}, input.offset};
  file.tensors["input.scale"] = {{input.size()}, input.scale};
  if (!input.projection.empty()) file.tensors["input.projection"] = {{input.size() - 1, bins}, input.projection};
  Json json{{"input", kTransformNames[static_cast<size_t>(input.transform)]},
            {"trunk", write_layers(network.trunk, "trunk", file)}};
  for (size_t group = 0; group < network.groups.size(); ++group) {
    json["groups"].push_back(write_layers(network.groups[group], fmt::format("group{}", group), file));
  }
  for (const NetworkOutput& output : network.outputs) {
    json["outputs"].push_back({{"name", name_of(output.quantity)},
                               {"group", output.group},
                               {"unit", output.unit},
                               {"sigma_unit", or_null(output.sigma_unit)},
                               {"offset", output.offset},
                               {"scale", output.scale},
                               {"clip", output.clip},
                               {"per_photon", output.per_photon}});
  }
  return json;
}

/// A tensor of `rows` times `columns` finite values; any number of rows for 0.
const std::vector<float>& tensor_in(const Safetensors& file, const std::string& name, size_t rows, size_t columns = 1) {
  const auto found = file.tensors.find(name);
  expect(found != file.tensors.end(), "the tensor " + name + " is missing");
  const auto& [shape, values] = found->second;
  expect(!shape.empty() && (rows == 0 || shape[0] == rows) && values.size() == shape[0] * columns,
         "the tensor " + name + " has the wrong shape");
  expect(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }), name + " is not finite");
  return values;
}

std::vector<Layer> read_layers(const Json& list, size_t inputs, const Safetensors& file) {
  std::vector<Layer> layers;
  expect(list.size() <= 64, "it has over 64 layers");
  for (const Json& entry : list) {
    const std::string name = entry.at("name");
    const std::vector<float>& bias = tensor_in(file, name + ".bias", 0);
    layers.push_back({tensor_in(file, name + ".weight", bias.size(), inputs), bias,
                      named<Activation>(kActivationNames, entry.at("activation"))});
    inputs = bias.size();
  }
  return layers;
}

Network read_network(const Json& json, size_t bins, const Safetensors& file) {
  Network network;
  NetworkInput& input = network.input;
  input.transform = named<InputTransform>(kTransformNames, json.at("input"));
  const bool projects = input.transform == InputTransform::kProjection;
  input.offset = tensor_in(file, "input.offset", projects ? 0 : bins);
  input.scale = tensor_in(file, "input.scale", input.size());
  expect(input.size() >= 2, "it has one input");
  if (projects) input.projection = tensor_in(file, "input.projection", input.size() - 1, bins);
  network.trunk = read_layers(json.at("trunk"), input.size(), file);
  expect(json.at("groups").size() <= kQuantityCount, "it has more groups than outputs");
  for (const Json& group : json.at("groups")) {
    network.groups.push_back(
        read_layers(group, network.trunk.empty() ? input.size() : network.trunk.back().outputs(), file));
    expect(!network.groups.back().empty(), "a group has no layers");
  }
  for (const Json& entry : json.at("outputs")) {
    const NetworkOutput output{quantity_named(entry.at("name")),
                               entry.at("group"),
                               entry.at("unit"),
                               optional_in<size_t>(entry, "sigma_unit"),
                               entry.at("offset"),
                               entry.at("scale"),
                               entry.at("clip"),
                               entry.at("per_photon")};
    expect(network.find(output.quantity) == nullptr && output.group < network.groups.size() &&
               std::max(output.unit, output.sigma_unit.value_or(0)) < network.groups[output.group].back().outputs(),
           "an output stands twice or has no unit");
    network.outputs.push_back(output);
  }
  return network;
}

void read_contents(const Safetensors& file, Model& model) {
  const size_t bins = model.instrument.window.size();
  model.network = read_network(parse_json(file.metadata.at("network")), bins, file);
  for (const Quantity quantity : model.ranges.parameters()) {
    expect(quantity >= Quantity::kBackground || model.network.find(quantity) != nullptr, "a parameter has no output");
  }
  const Json training = parse_json(file.metadata.at("training"));
  model.recipe = training.at("recipe");
  model.objective = training.at("objective");
  model.labels = training.at("labels");
  model.seed = training.at("seed");
  model.irf_name = training.value("irf", "");
  model.program = file.metadata.at("program");
  const Json validation = parse_json(file.metadata.at("validation"));
  for (const Json& entry : validation.at("held_out")) {
    model.figures.push_back({quantity_named(entry.at("name")), entry.at("photons"), entry.at("rmse"), entry.at("bias"),
                             entry.at("recovered"), optional_in<double>(entry, "error_over_sigma")});
  }
  model.check.counts = tensor_in(file, "check.counts", 0, bins);
  const size_t histograms = model.check.counts.size() / bins;
  model.check.values = tensor_in(file, "check.values", histograms, model.network.outputs.size());
  model.check.sigmas = tensor_in(file, "check.sigmas", histograms, model.network.outputs.size());
}

}  // namespace

Json validation_json(const Model& model) {
  Json json{{"held_out", Json::array()}, {"photons_needed", Json::object()}};
  for (const HeldOutFigure& figure : model.figures) {
    json["held_out"].push_back({{"name", name_of(figure.quantity)},
                                {"photons", figure.photons},
                                {"rmse", figure.rmse},
                                {"bias", figure.bias},
                                {"recovered", figure.recovered},
                                {"error_over_sigma", or_null(figure.error_over_sigma)}});
    json["photons_needed"][name_of(figure.quantity)] = or_null(model.photons_needed(figure.quantity));
  }
  return json;
}

std::string serialise(const Model& model) {
  const size_t bins = model.instrument.window.size();
  const size_t histograms = model.check.counts.size() / bins;
  Safetensors file;
  file.tensors["check.counts"] = {{histograms, bins}, model.check.counts};
  file.tensors["check.values"] = {{histograms, model.network.outputs.size()}, model.check.values};
  file.tensors["check.sigmas"] = {{histograms, model.network.outputs.size()}, model.check.sigmas};
  Json training{
      {"recipe", model.recipe}, {"objective", model.objective}, {"labels", model.labels}, {"seed", model.seed}};
  if (!model.irf_name.empty()) training["irf"] = model.irf_name;
  file.metadata = {{"format", kFormat},
                   {"format_version", std::to_string(kModelFormatVersion)},
                   {"program", model.program},
                   {"experiment", to_json(Experiment{model.instrument, model.ranges, model.photons})},
                   {"network", to_text(write_network(model.network, bins, file))},
                   {"training", to_text(training)},
                   {"validation", to_text(validation_json(model))}};
  file.metadata["checksum"] = checksum_of(file);
  return file.serialise();
}

Model parse_model(std::string_view bytes, const std::string& name) {
  Safetensors file = Safetensors::parse(bytes, name);
  if (file.metadata["format"] != kFormat)
    bad_data("{} is a safetensors file, but not a model made by annflim train", name);
  if (const double version = parse_number(file.metadata["format_version"]).value_or(0); version > kModelFormatVersion) {
    bad_data("{} is a model of format {}, but this annflim reads up to {}; update annflim", name, version,
             kModelFormatVersion);
  }
  if (file.metadata["checksum"] != checksum_of(file))
    bad_data("{} is broken: it does not match its checksum; copy it again", name);

  Experiment experiment = experiment_from_json(file.metadata["experiment"], name);
  Model model{.instrument = std::move(experiment.instrument),
              .ranges = experiment.ranges,
              .photons = experiment.photons,
              .name = name,
              .hash = hash_of(bytes)};
  try {
    read_contents(file, model);
  } catch (const std::exception& fault) {
    bad_data("{} is broken: {}", name, fault.what());
  }
  return model;
}

bool is_model(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) return false;
  const std::string head = InputFile(path).head(10);
  return head.ends_with("{\"") && head.find('\0') != std::string::npos;
}

Model load_model(const std::filesystem::path& path) {
  InputFile file(path);
  return parse_model(file.read_all(uint64_t{256} << 20U, "a model"), file.name());
}

}  // namespace annflim
