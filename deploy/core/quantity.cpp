#include "deploy/core/quantity.h"

namespace annflim {
namespace {

constexpr std::array<QuantityInfo, kQuantityCount> kQuantities{{
    {"tau_mean", "ns", "Mean lifetime"},
    {"tau1", "ns", "Lifetime 1"},
    {"tau2", "ns", "Lifetime 2"},
    {"tau3", "ns", "Lifetime 3"},
    {"fraction1", "1", "Amplitude fraction 1"},
    {"fraction2", "1", "Amplitude fraction 2"},
    {"tau_intensity", "ns", "Intensity-weighted lifetime"},
    {"amplitude", "counts/bin", "Amplitude"},
    {"background", "1", "Background share"},
    {"scatter", "1", "Scatter share"},
    {"g", "1", "Phasor g"},
    {"s", "1", "Phasor s"},
    {"tau_phase", "ns", "Phase lifetime"},
    {"tau_modulation", "ns", "Modulation lifetime"},
    {"fret_efficiency", "1", "FRET efficiency"},
    {"deviance", "1", "Reduced deviance"},
    {"photons", "counts", "Photons"},
}};

}  // namespace

const QuantityInfo& describe(Quantity quantity) { return kQuantities.at(static_cast<size_t>(quantity)); }

std::optional<Quantity> find_quantity(std::string_view name) {
  for (size_t index = 0; index < kQuantityCount; ++index) {
    if (kQuantities[index].name == name) return static_cast<Quantity>(index);
  }
  return std::nullopt;
}

}  // namespace annflim
