#pragma once

#include <cstddef>
#include <string_view>

#include "deploy/core/counts.h"

namespace annflim {

/// How a file stores its numbers.
struct NumberType {
  enum class Kind : char { kUnsigned = 'u', kSigned = 'i', kFloat = 'f' };

  Kind kind = Kind::kUnsigned;
  size_t bytes = 2;
  bool big_endian = false;

  bool is_supported() const;
  /// The narrowest type that holds the sum of `frames` such counts.
  SampleType sample_type(size_t frames = 1) const;
  bool is_stored_as(SampleType type) const;
};

/// Reads `count` numbers that lie `stride` numbers apart.
void decode_numbers(const std::byte* source, NumberType type, size_t stride, size_t count, double* target);

/// Adds numbers to counts. Throws, naming the file, on one that no count can be.
void add_to_counts(const double* numbers, size_t count, SampleType type, void* counts, bool allow_negative,
                   std::string_view file_name);

}  // namespace annflim
