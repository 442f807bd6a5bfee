#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace annflim {

/// Each returns exactly `bytes` bytes. It throws, naming the file, where the packed data is broken, or is too short
/// to hold that many, which it sees before it takes the memory.
std::shared_ptr<const std::byte> inflate_first_zip_member(std::string_view archive, uint64_t bytes,
                                                          std::string_view file_name);
std::shared_ptr<const std::byte> inflate_gzip(std::string_view packed, uint64_t bytes, std::string_view file_name);

}  // namespace annflim
