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
  kSpc,         ///< Becker & Hickl: 12 bits of macro time, 4 of routing, 12 of reversed delay, and 4 flags.
  kSpcQc,       ///< Their QC modules: the delay runs forward, and is followed by 2 bits of input and 2 of kind.
  kSpcQc6,      ///< Those with six inputs: a photon has 3 bits of input, and other records have 4 of kind.
};

inline bool is_spc(T3Layout layout) { return layout >= T3Layout::kSpc; }

/// Becker & Hickl's markers, as masks.
constexpr unsigned kPixelClock = 1;
constexpr unsigned kLineClock = 2;
constexpr unsigned kFrameClock = 4;

/// One record of PicoQuant's: a photon, an overflow of the sync counter, or markers.
template <T3Layout Layout>
struct T3Record {
  static constexpr bool kIsPicoHarp = Layout == T3Layout::kPicoHarp;
  static constexpr bool kIsSpc = false;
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
  /// Of a channel that the format does not allow: PicoHarp's 0 and 5 to 14. A branch would keep loops from vectorising.
  bool is_flawed() const { return kIsPicoHarp ? (0x7FE1U >> channel() & 1U) != 0 : channel() - 80 < 47; }
};

/// One record of Becker & Hickl's. A photon or a marker can bring an overflow, which comes before its time.
template <T3Layout Layout>
struct SpcRecord {
  static constexpr bool kIsQc = Layout != T3Layout::kSpc;
  static constexpr bool kHasSixInputs = Layout == T3Layout::kSpcQc6;
  static constexpr bool kIsSpc = true;
  static constexpr uint64_t kTicksPerOverflow = 4096;

  uint32_t bits;

  uint32_t sync() const { return bits & 0xFFFU; }
  uint32_t delay() const { return (kIsQc ? bits : ~bits) >> 16U & 0xFFFU; }
  uint32_t detector() const {
    if (kHasSixInputs) return (bits >> 28U & (is_flawed() ? 3U : 7U)) | (bits >> 9U & 0x38U);
    return kIsQc ? (bits >> 28U & 3U) | (bits >> 10U & 0x3CU) : bits >> 12U & 15U;
  }

  bool is_photon() const {
    return kHasSixInputs ? bits >> 30U != 2 : kIsQc ? (bits >> 30U) % 3 == 0 : bits >> 31U == 0;
  }
  uint32_t markers() const {
    const bool has_some = kHasSixInputs ? bits >> 28U == 10 : kIsQc ? bits >> 30U == 1 : (bits >> 28U & 9U) == 9;
    return has_some ? bits >> 12U & 15U : 0;
  }
  /// The pixel clock alone is part of a line, as photons are.
  bool is_marker() const { return markers() > kPixelClock; }
  uint32_t overflows() const {
    if (kIsQc) return (kHasSixInputs ? bits >> 28U == 8 : bits >> 30U == 2) ? 1 : 0;
    return (bits >> 28U & 13U) == 12 ? bits & 0x0FFFFFFFU : bits >> 30U & 1U;
  }
  /// Records were lost before it.
  bool is_flawed() const { return kIsQc ? bits >> 30U == 3 : (bits >> 29U & 1U) != 0; }
};

/// Calls `visit` with a record of the layout's type.
template <class Visit>
decltype(auto) with_record_type(T3Layout layout, Visit visit) {
  if (layout == T3Layout::kPicoHarp) return visit(T3Record<T3Layout::kPicoHarp>());
  if (layout == T3Layout::kHydraHarp1) return visit(T3Record<T3Layout::kHydraHarp1>());
  if (layout == T3Layout::kSpc) return visit(SpcRecord<T3Layout::kSpc>());
  if (layout == T3Layout::kSpcQc) return visit(SpcRecord<T3Layout::kSpcQc>());
  if (layout == T3Layout::kSpcQc6) return visit(SpcRecord<T3Layout::kSpcQc6>());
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
  size_t flawed_records = 0;
  DetectorRange detectors;
};

T3Run run_to_marker(T3Layout layout, std::span<const uint32_t> records);

}  // namespace annflim
