#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "deploy/core/buffer.h"

namespace annflim {

/// The bytes that some compressed ones stand for.
class Inflated {
 public:
  virtual ~Inflated() = default;

  virtual uint64_t size() const = 0;

  /// Otherwise they are inflated as they are read, and a step back starts from the beginning.
  virtual bool is_held() const = 0;

  /// They lie in `buffer`, or in this.
  virtual const std::byte* read(uint64_t offset, size_t bytes, Buffer& buffer) = 0;
};

/// Each holds the bytes if they fit in `memory_bytes`. It throws, naming the file, where the packed data is broken, or
/// is too short to hold `bytes`, which it sees before it takes the memory.
/// `image_bytes` are those that one pass through an image reads. If that is all, it may be checked only by that pass.
std::shared_ptr<Inflated> inflate_first_zip_member(std::string_view archive, uint64_t bytes, uint64_t memory_bytes,
                                                   const std::string& file_name, uint64_t image_bytes);
std::shared_ptr<Inflated> inflate_gzip(std::string packed, uint64_t bytes, uint64_t memory_bytes,
                                       const std::string& file_name);
/// This one always holds them.
std::shared_ptr<Inflated> inflate_lz4_frame(std::string packed, uint64_t bytes, const std::string& file_name);

}  // namespace annflim
