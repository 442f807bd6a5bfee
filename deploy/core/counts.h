#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace annflim {

/// How counts are stored. Estimators take kUint16 and kFloat; kUint32 keeps large counts exact in files.
enum class SampleType : uint8_t { kUint16, kUint32, kFloat };

constexpr size_t sample_bytes(SampleType type) { return type == SampleType::kUint16 ? 2 : 4; }

template <class Sample>
constexpr SampleType kSampleType = std::is_same_v<Sample, uint16_t>   ? SampleType::kUint16
                                   : std::is_same_v<Sample, uint32_t> ? SampleType::kUint32
                                                                      : SampleType::kFloat;

/// Histograms one after another, in memory that someone else owns.
struct CountsView {
  const void* data = nullptr;
  SampleType type = SampleType::kUint16;
  size_t pixels = 0;
  size_t bins = 0;

  template <class Samples>
  static CountsView of(const Samples& samples, size_t bins) {
    return {samples.data(), kSampleType<typename Samples::value_type>, samples.size() / bins, bins};
  }

  size_t pixel_bytes() const { return bins * sample_bytes(type); }
  std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(data), pixels * pixel_bytes()}; }
  CountsView slice(size_t first, size_t count) const {
    return {static_cast<const std::byte*>(data) + first * pixel_bytes(), type, count, bins};
  }

  /// Calls `function` with a pointer of the stored type.
  template <class Function>
  decltype(auto) visit(Function&& function) const {
    if (type == SampleType::kUint16) return function(static_cast<const uint16_t*>(data));
    if (type == SampleType::kUint32) return function(static_cast<const uint32_t*>(data));
    return function(static_cast<const float*>(data));
  }
};

}  // namespace annflim
