#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace annflim {

/// What a map can hold. Files name these in words, so their numbers are free to change.
enum class Quantity : uint8_t {
  kTauMean,
  kTau1,
  kTau2,
  kTau3,
  kFraction1,
  kFraction2,
  kTauIntensity,
  kAmplitude,
  kBackground,
  kScatter,
  kG,
  kS,
  kTauPhase,
  kTauModulation,
  kGsCorrelation,
  kShare1,
  kShare2,
  kShare3,
  kFretEfficiency,
  kAnisotropy,
  kR0,
  kRotationTime,
  kPattern1,
  kPattern2,
  kPattern3,
  kPattern4,
  kPattern5,
  kDeviance,
  kEffectiveRadius,
  // From here on they are no estimates, and every pixel has them.
  kPhotons,
  kRawPhotons,
};
constexpr size_t kQuantityCount = static_cast<size_t>(Quantity::kRawPhotons) + 1;
constexpr bool is_count(Quantity quantity) { return quantity >= Quantity::kPhotons; }

inline constexpr std::array kLifetimes{Quantity::kTau1, Quantity::kTau2, Quantity::kTau3};
inline constexpr std::array kFractions{Quantity::kFraction1, Quantity::kFraction2};
inline constexpr std::array kPhotonFractions{Quantity::kShare1, Quantity::kShare2, Quantity::kShare3};

inline constexpr std::array kPatterns{Quantity::kPattern1, Quantity::kPattern2, Quantity::kPattern3,
                                      Quantity::kPattern4, Quantity::kPattern5};
inline constexpr std::array kOfAnisotropy{Quantity::kAnisotropy, Quantity::kR0, Quantity::kRotationTime};
constexpr bool is_pattern(Quantity quantity) {
  return quantity >= Quantity::kPattern1 && quantity <= Quantity::kPattern5;
}

/// For device code, which cannot index those arrays.
constexpr Quantity lifetime_of(int component) {
  return static_cast<Quantity>(static_cast<int>(Quantity::kTau1) + component);
}
constexpr Quantity fraction_of(int component) { return component == 0 ? Quantity::kFraction1 : Quantity::kFraction2; }

struct QuantityInfo {
  std::string_view name;
  std::string_view units;
  std::string_view label;  ///< For an axis or a colour bar.
};

/// In the order of the enumeration.
inline constexpr std::array<QuantityInfo, kQuantityCount> kQuantities{{
    {"tau_mean", "ns", "Mean lifetime"},
    {"tau1", "ns", "Lifetime 1"},
    {"tau2", "ns", "Lifetime 2"},
    {"tau3", "ns", "Lifetime 3"},
    {"fraction1", "1", "Amplitude fraction 1"},
    {"fraction2", "1", "Amplitude fraction 2"},
    {"tau_intensity", "ns", "Intensity-weighted lifetime"},
    {"amplitude", "counts/bin", "Amplitude"},
    {"background", "1", "Background fraction"},
    {"scatter", "1", "Scatter fraction"},
    {"g", "1", "Phasor g"},
    {"s", "1", "Phasor s"},
    {"tau_phase", "ns", "Apparent phase lifetime"},
    {"tau_modulation", "ns", "Apparent modulation lifetime"},
    {"g_s_correlation", "1", "Correlation of the errors in g and s"},
    {"share1", "1", "Photon fraction of component 1"},
    {"share2", "1", "Photon fraction of component 2"},
    {"share3", "1", "Photon fraction of component 3"},
    {"fret_efficiency", "1", "FRET efficiency"},
    {"anisotropy", "1", "Steady-state anisotropy"},
    {"r0", "1", "Initial anisotropy"},
    {"rotation_time", "ns", "Rotational correlation time"},
    {"pattern1", "counts", "Photons of pattern 1"},
    {"pattern2", "counts", "Photons of pattern 2"},
    {"pattern3", "counts", "Photons of pattern 3"},
    {"pattern4", "counts", "Photons of pattern 4"},
    {"pattern5", "counts", "Photons of pattern 5"},
    {"deviance", "1", "Reduced deviance"},
    {"effective_radius", "px", "Effective radius"},
    {"photons", "counts", "Photons"},
    {"raw_photons", "counts", "Raw photons"},
}};

const QuantityInfo& describe(Quantity quantity);
inline std::string_view name_of(Quantity quantity) { return describe(quantity).name; }
std::optional<Quantity> find_quantity(std::string_view name);

/// One value for each quantity.
template <class Value>
struct PerQuantity {
  std::array<Value, kQuantityCount> items{};

  constexpr Value& operator[](Quantity quantity) { return items[static_cast<size_t>(quantity)]; }
  constexpr const Value& operator[](Quantity quantity) const { return items[static_cast<size_t>(quantity)]; }
};

}  // namespace annflim
