#include "deploy/io/numbers.h"

#include <hwy/base.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "deploy/core/error.h"

namespace annflim {
namespace {

template <class Stored>
void decode(const std::byte* source, bool big_endian, size_t stride, size_t count, double* target) {
  const auto at = [&](size_t index, bool is_reversed) {
    std::array<std::byte, sizeof(Stored)> bytes;
    std::memcpy(bytes.data(), source + index * sizeof(Stored), sizeof(Stored));
    if (is_reversed) std::ranges::reverse(bytes);
    return hwy::ConvertScalarTo<double>(std::bit_cast<Stored>(bytes));
  };
  // The usual case has a loop of its own, which the compiler vectorises.
  if (stride == 1 && !big_endian) {
    for (size_t index = 0; index < count; ++index) target[index] = at(index, false);
  } else {
    for (size_t index = 0; index < count; ++index) target[index] = at(index * stride, big_endian);
  }
}

using Decoder = void (*)(const std::byte*, bool, size_t, size_t, double*);

Decoder decoder_for(NumberType type) {
  if (!std::has_single_bit(type.bytes) || type.bytes > 8) return nullptr;
  constexpr std::array<Decoder, 4> kUnsigned{decode<uint8_t>, decode<uint16_t>, decode<uint32_t>, decode<uint64_t>};
  constexpr std::array<Decoder, 4> kSigned{decode<int8_t>, decode<int16_t>, decode<int32_t>, decode<int64_t>};
  constexpr std::array<Decoder, 4> kFloats{nullptr, decode<hwy::float16_t>, decode<float>, decode<double>};
  const auto size = static_cast<size_t>(std::countr_zero(type.bytes));
  if (type.kind == NumberType::Kind::kUnsigned) return kUnsigned[size];
  if (type.kind == NumberType::Kind::kSigned) return kSigned[size];
  return type.kind == NumberType::Kind::kFloat ? kFloats[size] : nullptr;
}

template <class Sample>
void add(const double* numbers, size_t count, Sample* counts, bool allow_negative, std::string_view file_name) {
  constexpr double kHighest = std::min<double>(std::numeric_limits<Sample>::max(), 1e15);
  const double lowest = allow_negative ? -kHighest : 0;
  for (size_t index = 0; index < count; ++index) {
    const double sum = counts[index] + numbers[index];
    if (!(numbers[index] >= lowest && sum <= kHighest)) {
      bad_data("{} holds the value {}, but {} to the limit of {:.0f}", file_name,
               numbers[index] < lowest ? numbers[index] : sum,
               allow_negative ? "must hold numbers, of a size up" : "photon counts lie from 0", kHighest);
    }
    counts[index] = static_cast<Sample>(std::is_integral_v<Sample> ? std::max(sum, 0.0) : sum);
  }
}

}  // namespace

bool NumberType::is_supported() const { return decoder_for(*this) != nullptr; }

SampleType NumberType::sample_type(size_t frames) const {
  if (kind == Kind::kFloat) return SampleType::kFloat;
  return (bytes <= 2 && frames == 1) || (bytes == 1 && frames <= 257) ? SampleType::kUint16 : SampleType::kUint32;
}

bool NumberType::is_stored_as(SampleType type) const {
  return !big_endian && bytes == sample_bytes(type) &&
         kind == (type == SampleType::kFloat ? Kind::kFloat : Kind::kUnsigned);
}

void decode_numbers(const std::byte* source, NumberType type, size_t stride, size_t count, double* target) {
  decoder_for(type)(source, type.big_endian, stride, count, target);
}

void add_to_counts(const double* numbers, size_t count, SampleType type, void* counts, bool allow_negative,
                   std::string_view file_name) {
  if (type == SampleType::kUint16) {
    add(numbers, count, static_cast<uint16_t*>(counts), allow_negative, file_name);
  } else if (type == SampleType::kUint32) {
    add(numbers, count, static_cast<uint32_t*>(counts), allow_negative, file_name);
  } else {
    add(numbers, count, static_cast<float*>(counts), allow_negative, file_name);
  }
}

}  // namespace annflim
