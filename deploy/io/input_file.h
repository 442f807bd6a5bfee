#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>

#include "deploy/core/error.h"

namespace annflim {

static_assert(std::endian::native == std::endian::little, "the readers copy little-endian fields as they are");

/// A file ends too early. One that is being written may yet grow.
class Truncated : public Error {
 public:
  explicit Truncated(const std::string& message) : Error(Kind::kBadData, message) {}
};

/// A file whose every read is checked against its size.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  /// For a file that is being written. Returns its new size.
  uint64_t measure_again();

  /// Throws "truncated", naming `what`, unless the file holds these bytes.
  void require(uint64_t offset, uint64_t bytes, std::string_view what) const;
  void read(uint64_t offset, void* target, size_t bytes, std::string_view what);
  std::string read(uint64_t offset, size_t bytes, std::string_view what);
  /// Up to `bytes` from the start.
  std::string head(size_t bytes);
  /// Throws on a file larger than `limit_bytes`.
  std::string read_all(uint64_t limit_bytes, std::string_view kind);

 private:
  std::filesystem::path path_;
  std::string name_;
  std::ifstream stream_;
  uint64_t size_ = 0;
};

/// A value at a fixed place in a binary header.
template <class Value>
struct Field {
  size_t offset;

  /// Zero where the header is too short to have the field, as old headers are.
  Value in(std::string_view header) const {
    Value value{};
    if (offset + sizeof(Value) <= header.size()) std::memcpy(&value, header.data() + offset, sizeof(Value));
    return value;
  }
};

}  // namespace annflim
