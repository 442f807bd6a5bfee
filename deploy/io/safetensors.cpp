#include "deploy/io/safetensors.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "deploy/core/error.h"
#include "deploy/core/thread_pool.h"
#include "deploy/io/input_file.h"

namespace annflim {
namespace {

constexpr Field<uint64_t> kHeaderBytes{0};
constexpr size_t kHeaderAt = 8;

Safetensors::Tensor read_tensor(const std::string& name, const nlohmann::json& entry, std::string_view data,
                                std::string_view file_name) {
  if (entry.at("dtype") != "F32")
    bad_data("{} is not an annflim model: its tensor {:?} is not float32", file_name, name);
  Safetensors::Tensor tensor{entry.at("shape").get<std::vector<size_t>>(), {}};
  const auto [begin, end] = entry.at("data_offsets").get<std::array<size_t, 2>>();
  if (end > data.size())
    bad_data("{} is truncated: it lacks {} bytes of its tensor {:?}", file_name, end - data.size(), name);
  double bytes = sizeof(float);
  for (const size_t size : tensor.shape) bytes *= static_cast<double>(size);
  if (begin >= end || bytes != static_cast<double>(end - begin)) {
    bad_data("{} is broken: the size of its tensor {:?} does not match its shape", file_name, name);
  }
  tensor.values.resize((end - begin) / sizeof(float));
  std::memcpy(tensor.values.data(), data.data() + begin, end - begin);
  return tensor;
}

}  // namespace

Safetensors Safetensors::parse(std::string_view bytes, std::string_view file_name) {
  if (bytes.size() <= kHeaderAt || bytes[kHeaderAt] != '{')
    bad_data("{} is not a model: it is no safetensors file", file_name);
  const uint64_t header_bytes = kHeaderBytes.in(bytes);
  if (header_bytes > bytes.size() - kHeaderAt) bad_data("{} is truncated: it ends inside its header", file_name);
  const std::string_view data = bytes.substr(kHeaderAt + header_bytes);
  Safetensors file;
  size_t data_left = data.size();
  try {
    const auto header = nlohmann::json::parse(bytes.substr(kHeaderAt, header_bytes));
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        entry.get_to(file.metadata);
        continue;
      }
      const size_t used =
          (file.tensors[name] = read_tensor(name, entry, data, file_name)).values.size() * sizeof(float);
      if (used > data_left) bad_data("{} is broken: its tensors overlap", file_name);
      data_left -= used;
    }
  } catch (const nlohmann::json::exception& fault) {
    bad_data("{} is broken: its header cannot be read ({})", file_name, fault.what());
  }
  return file;
}

std::string Safetensors::serialise() const {
  nlohmann::json header{{"__metadata__", metadata}};
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float));
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string text = to_text(header);
  text.resize(round_up(text.size(), 8), ' ');
  const uint64_t header_bytes = text.size();
  return std::string(reinterpret_cast<const char*>(&header_bytes), kHeaderAt) + text + data;
}

}  // namespace annflim
