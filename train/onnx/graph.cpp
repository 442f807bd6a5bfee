#include "train/onnx/graph.h"

namespace annflim {
namespace {

onnx::TensorShapeProto& describe_pixels(onnx::ValueInfoProto& value, const std::string& name) {
  value.set_name(name);
  auto* tensor = value.mutable_type()->mutable_tensor_type();
  tensor->set_elem_type(onnx::TensorProto::FLOAT);
  tensor->mutable_shape()->add_dim()->set_dim_param("pixels");
  return *tensor->mutable_shape();
}

}  // namespace

OnnxGraph::Value OnnxGraph::input(const std::string& name, int64_t columns) {
  describe_pixels(*graph_.add_input(), name).add_dim()->set_dim_value(columns);
  return name;
}

void OnnxGraph::output(const std::string& name, const Value& value) {
  apply("Identity", {value});
  graph_.mutable_node()->rbegin()->set_output(0, name);
  describe_pixels(*graph_.add_output(), name);
}

onnx::TensorProto& OnnxGraph::add_constant(const std::vector<int64_t>& shape, int type) {
  onnx::TensorProto& tensor = *graph_.add_initializer();
  tensor.set_name("constant_" + std::to_string(graph_.initializer_size()));
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  return tensor;
}

OnnxGraph::Value OnnxGraph::constant(std::span<const float> values, const std::vector<int64_t>& shape) {
  onnx::TensorProto& tensor = add_constant(shape, onnx::TensorProto::FLOAT);
  tensor.mutable_float_data()->Add(values.begin(), values.end());
  return tensor.name();
}

OnnxGraph::Value OnnxGraph::indices(const std::vector<int64_t>& values, bool is_scalar) {
  onnx::TensorProto& tensor = add_constant(
      is_scalar ? std::vector<int64_t>() : std::vector<int64_t>{std::ssize(values)}, onnx::TensorProto::INT64);
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor.name();
}

OnnxGraph::Value OnnxGraph::apply(const char* operation, const std::vector<Value>& inputs, const char* attribute,
                                  int64_t number) {
  onnx::NodeProto& node = *graph_.add_node();
  node.set_op_type(operation);
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(std::string(operation) + "_" + std::to_string(graph_.node_size()));
  if (attribute != nullptr) {
    onnx::AttributeProto& own = *node.add_attribute();
    own.set_name(attribute);
    own.set_type(onnx::AttributeProto::INT);
    own.set_i(number);
  }
  return node.output(0);
}

}  // namespace annflim
