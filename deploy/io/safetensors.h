#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace annflim {

/// The contents of a safetensors file whose tensors are all float32.
struct Safetensors {
  struct Tensor {
    std::vector<size_t> shape;
    std::vector<float> values;
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;

  /// Throws, naming the file, on anything that does not add up.
  static Safetensors parse(std::string_view bytes, std::string_view file_name);
  std::string serialise() const;
};

}  // namespace annflim
