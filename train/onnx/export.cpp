#include "train/onnx/export.h"

#include <onnx/checker.h>

#include <numbers>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/version.h"
#include "deploy/network/network_estimator.h"
#include "deploy/network/network_plan.h"
#include "train/onnx/graph.h"

namespace annflim {
namespace {

using Value = OnnxGraph::Value;

/// The arithmetic of NetworkInput and NetworkOutput.
class Exporter {
 public:
  Exporter(const Model& model, onnx::GraphProto& graph)
      : model_(model), plan_(plan_of(model, outputs_of(model), 0)), graph_(graph) {}

  void build() {
    const IndexRange window = model_.instrument.window;
    const auto index = [&](size_t value) { return graph_.indices({static_cast<int64_t>(value)}); };
    Value counts = graph_.input("counts", static_cast<int64_t>(model_.instrument.axis.bins));
    if (window.size() != model_.instrument.axis.bins)
      counts = graph_.apply("Slice", {counts, index(window.begin), index(window.end), index(1)});
    const Value totals = graph_.apply("ReduceSum", {counts, index(1)});
    photons_ = graph_.apply("Squeeze", {totals, index(1)});

    const Value shared = layers(plan_.trunk, inputs(counts, totals));
    std::vector<Value> ends;
    ends.reserve(plan_.groups.size());
    for (const std::vector<Layer>& group : plan_.groups) ends.push_back(layers(group, shared));
    units_ = graph_.apply("Transpose", {ends.size() == 1 ? ends[0] : graph_.apply("Concat", ends, "axis", 1)});
    outputs();
  }

 private:
  Value with(const char* operation, const Value& value, double number) {
    return graph_.apply(operation, {value, graph_.constant(number)});
  }
  Value clip(const Value& value, double low, double high) {
    return graph_.apply("Clip", {value, graph_.constant(low), graph_.constant(high)});
  }
  Value times(const Value& a, const Value& b) { return graph_.apply("Mul", {a, b}); }
  Value over(const Value& a, const Value& b) { return graph_.apply("Div", {a, b}); }
  Value plus(const Value& a, const Value& b) { return graph_.apply("Add", {a, b}); }
  Value minus(const Value& a, const Value& b) { return graph_.apply("Sub", {a, b}); }
  Value trained(const Value& photons) { return clip(photons, model_.photons.low, model_.photons.high); }
  Value unit(int index) { return graph_.apply("Gather", {units_, graph_.indices({index}, true)}); }

  Value scaled(const Value& raw, size_t first, size_t count) {
    const auto row = [&](std::span<const float> all) {
      return graph_.constant(all.subspan(first, count), {static_cast<int64_t>(count)});
    };
    return times(minus(raw, row(plan_.input.offset)), row(plan_.input.scale));
  }

  Value inputs(const Value& counts, const Value& totals) {
    const NetworkInput& input = plan_.input;
    if (input.transform == InputTransform::kShare) return scaled(over(counts, totals), 0, input.size());
    if (input.transform == InputTransform::kLog10) {
      const Value logs = graph_.apply("Log", {with("Add", times(counts, over(trained(totals), totals)), 1)});
      return scaled(with("Mul", logs, std::numbers::log10e), 0, input.size());
    }
    const size_t columns = input.size() - 1;
    const Value weights = graph_.constant(
        input.projection, {static_cast<int64_t>(columns), static_cast<int64_t>(model_.instrument.window.size())});
    const Value fractions = over(graph_.apply("Gemm", {counts, weights}, "transB", 1), totals);
    const Value shrink = graph_.apply("Sqrt", {clip(with("Div", totals, model_.photons.low), 0, 1)});
    return graph_.apply(
        "Concat",
        {times(scaled(fractions, 0, columns), shrink), scaled(graph_.apply("Log", {trained(totals)}), columns, 1)},
        "axis", 1);
  }

  Value layers(const std::vector<Layer>& chain, Value values) {
    for (const Layer& layer : chain) {
      const auto outputs = static_cast<int64_t>(layer.outputs());
      values = graph_.apply("Gemm",
                            {values, graph_.constant(layer.weight, {outputs, static_cast<int64_t>(layer.inputs())}),
                             graph_.constant(layer.bias, {outputs})},
                            "transB", 1);
      if (layer.activation != Activation::kLinear)
        values =
            graph_.apply(std::array{"", "Relu", "Sigmoid", "Tanh"}.at(static_cast<size_t>(layer.activation)), {values});
    }
    return values;
  }

  void estimate(Quantity quantity, const Value& spread) {
    const OutputTable& output = plan_.ends.outputs[quantity];
    Value& value = values_[quantity] = clip(with("Add", with("Mul", unit(output.unit), output.scale), output.offset),
                                            output.clip_low, output.clip_high);
    if (output.sigma_unit >= 0) {
      Value& sigma = sigmas_[quantity] =
          clip(times(with("Mul", graph_.apply("Exp", {unit(output.sigma_unit)}), output.scale), spread), 0,
               output.clip_high - output.clip_low);
      if (output.per_photon)
        sigma =
            graph_.apply("Sqrt", {times(photons_, plus(times(photons_, times(sigma, sigma)), times(value, value)))});
    }
    if (output.per_photon) {
      value = times(value, photons_);
    } else if (quantity == Quantity::kAmplitude && plan_.input.transform == InputTransform::kLog10) {
      value = times(value, over(photons_, trained(photons_)));
    }
  }

  /// Keeps the lifetimes ascending and the fractions within 1, and derives the means where there are no units for them.
  void combine() {
    const int components = plan_.ends.components;
    for (int k = components - 2; k >= 0; --k)
      values_[lifetime_of(k)] = graph_.apply("Min", {values_[lifetime_of(k)], values_[lifetime_of(k + 1)]});
    Value rest = plan_.ends.derives_means || components > 2 ? graph_.constant(1) : "";
    std::vector<Value> parts;
    std::vector<Value> squares;
    for (int k = 0; k < components; ++k) {
      Value fraction = rest;
      if (k + 1 < components)
        fraction = values_[fraction_of(k)] =
            k == 0 ? values_[fraction_of(k)] : graph_.apply("Min", {values_[fraction_of(k)], rest});
      if (k + 1 < components && (plan_.ends.derives_means || k + 2 < components)) rest = minus(rest, fraction);
      if (!plan_.ends.derives_means) continue;
      parts.push_back(times(fraction, values_[lifetime_of(k)]));
      if (components > 1) squares.push_back(times(parts.back(), values_[lifetime_of(k)]));
    }
    if (!parts.empty()) values_[Quantity::kTauMean] = graph_.apply("Sum", parts);
    if (!squares.empty())
      values_[Quantity::kTauIntensity] = over(graph_.apply("Sum", squares), values_[Quantity::kTauMean]);
  }

  void outputs() {
    const bool has_sigmas = model_.network.outputs.front().sigma_unit.has_value();
    const Value spread =
        has_sigmas ? graph_.apply("Sqrt", {with("Max", over(graph_.constant(model_.photons.low), photons_), 1)}) : "";
    for (const NetworkOutput& output : model_.network.outputs) estimate(output.quantity, spread);
    combine();
    // NaN for a pixel without photons, which a runtime's clipping could turn into a plausible number.
    const Value one = over(photons_, photons_);
    for (const auto& [quantity, has_sigma] : outputs_of(model_)) {
      const std::string name(name_of(quantity));
      graph_.output(name, times(values_[quantity], one));
      if (has_sigma) graph_.output(name + "_sigma", times(sigmas_[quantity], one));
    }
    graph_.output("photons", photons_);
  }

  const Model& model_;
  NetworkPlan plan_;
  OnnxGraph graph_;
  Value photons_, units_;
  PerQuantity<Value> values_, sigmas_;
};

/// The network gives plausible numbers for any counts, so its user must be able to tell which it is for.
std::map<std::string, std::string> facts_of(const Model& model) {
  const Instrument& instrument = model.instrument;
  Json units{{"photons", "counts"}};
  for (const auto& [quantity, has_sigma] : outputs_of(model)) {
    units[name_of(quantity)] = describe(quantity).units;
    if (has_sigma) units[fmt::format("{}_sigma", name_of(quantity))] = describe(quantity).units;
  }
  Json ranges{{"photons", model.photons}};
  for (const Quantity quantity : model.ranges.parameters()) ranges[name_of(quantity)] = model.ranges.of(quantity);
  std::map<std::string, std::string> facts{{"model_hash", model.hash},
                                           {"bins", fmt::to_string(instrument.axis.bins)},
                                           {"bin_width_ns", fmt::to_string(instrument.axis.bin_width_ns)},
                                           {"period_ns", fmt::to_string(instrument.period_ns.value_or(0))},
                                           {"window_ns", to_text(Json(instrument.window_in_file_ns()))},
                                           {"irf", !instrument.irf               ? "none"
                                                   : instrument.irf_is_estimated ? "estimated"
                                                                                 : "given"},
                                           {"units", to_text(units)},
                                           {"ranges", to_text(ranges)}};
  if (const auto& irf = instrument.irf) {
    facts["irf_peak_ns"] = fmt::format("{:.4f}", instrument.start_ns + irf->peak_ns() + instrument.shift_ns);
    facts["irf_fwhm_ns"] = fmt::format("{:.4f}", irf->fwhm_ns());
  }
  return facts;
}

}  // namespace

std::string to_onnx(const Model& model) {
  onnx::ModelProto file;
  file.set_ir_version(8);
  file.add_opset_import()->set_version(17);
  file.set_producer_name(std::string(program_version()));
  for (const auto& [key, value] : facts_of(model)) {
    onnx::StringStringEntryProto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  file.mutable_graph()->set_name("annflim");
  Exporter(model, *file.mutable_graph()).build();
  onnx::checker::check_model(file, true);
  return file.SerializeAsString();
}

}  // namespace annflim
