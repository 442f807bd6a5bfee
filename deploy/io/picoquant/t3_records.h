#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace annflim {

enum class T3Layout : uint8_t {
  kPicoHarp,    ///< 16 bits of sync, 12 of delay, 4 of channel.
  kHydraHarp1,  ///< 10, 15, 6 and a flag; an overflow record is one overflow.
  kGeneric,     ///< The same; an overflow record counts them.
};

/// One record: a photon, an overflow of the sync counter, or markers.
template <T3Layout Layout>
struct T3Record {
  static constexpr bool kIsPicoHarp = Layout == T3Layout::kPicoHarp;
  static constexpr uint64_t kTicksPerOverflow = kIsPicoHarp ? 65536 : 1024;

  uint32_t bits;

  uint32_t sync() const { return bits & (kIsPicoHarp ? 0xFFFFU : 0x3FFU); }
  uint32_t delay() const { return kIsPicoHarp ? bits >> 16U & 0xFFFU : bits >> 10U & 0x7FFFU; }
  /// With the flag of special records as its highest bit.
  uint32_t channel() const { return bits >> (kIsPicoHarp ? 28U : 25U); }
  /// From 0.
  uint32_t detector() const { return kIsPicoHarp ? channel() - 1 : channel(); }

  bool is_photon() const { return detector() < (kIsPicoHarp ? 4 : 64); }
  bool is_marker() const { return kIsPicoHarp ? bits >> 16U > 0xF000U : channel() - 64 < 16; }
  uint32_t markers() const { return (kIsPicoHarp ? delay() : channel()) & 15U; }
  uint32_t overflows() const {
    const bool is_overflow = kIsPicoHarp ? bits >> 16U == 0xF000U : channel() == 127;
    return is_overflow ? (Layout == T3Layout::kGeneric ? std::max(sync(), 1U) : 1) : 0;
  }
};

/// Calls `visit` with a record of the layout's type.
template <class Visit>
decltype(auto) with_record_type(T3Layout layout, Visit visit) {
  if (layout == T3Layout::kPicoHarp) return visit(T3Record<T3Layout::kPicoHarp>());
  if (layout == T3Layout::kHydraHarp1) return visit(T3Record<T3Layout::kHydraHarp1>());
  return visit(T3Record<T3Layout::kGeneric>());
}

/// The detectors from `lowest` up to, but without, `end`.
struct DetectorRange {
  uint32_t lowest = ~0U, end = 0;

  void add(DetectorRange other) { *this = {std::min(lowest, other.lowest), std::max(end, other.end)}; }
};

/// What lies before the next marker.
struct T3Run {
  size_t records = 0;
  uint64_t overflow_ticks = 0;
  DetectorRange detectors;
};

T3Run run_to_marker(T3Layout layout, std::span<const uint32_t> records);

}  // namespace annflim
