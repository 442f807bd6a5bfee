#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace annflim {

/// Adds nodes and constants to an ONNX graph. A value is its name.
class OnnxGraph {
 public:
  using Value = std::string;

  explicit OnnxGraph(onnx::GraphProto& graph) : graph_(graph) {}

  /// Float tensors whose first axis is the pixels.
  Value input(const std::string& name, int64_t columns);
  void output(const std::string& name, const Value& value);

  Value constant(std::span<const float> values, const std::vector<int64_t>& shape);
  Value constant(double value) { return constant(std::vector{static_cast<float>(value)}, {}); }
  Value indices(const std::vector<int64_t>& values, bool is_scalar = false);

  /// With at most one attribute, a whole number.
  Value apply(const char* operation, const std::vector<Value>& inputs, const char* attribute = nullptr,
              int64_t number = 0);

 private:
  onnx::TensorProto& add_constant(const std::vector<int64_t>& shape, int type);

  onnx::GraphProto& graph_;
};

}  // namespace annflim
