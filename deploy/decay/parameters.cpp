#include "deploy/decay/parameters.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "deploy/core/error.h"

namespace annflim {
namespace {

/// The member that holds a parameter, in DecayParameters or in Ranges; null for another quantity.
template <class Owner>
auto* member_for(Owner& owner, Quantity quantity) {
  for (size_t k = 0; k < kLifetimes.size(); ++k) {
    if (quantity == kLifetimes[k]) return &owner.tau_ns[k];
  }
  for (size_t k = 0; k < kFractions.size(); ++k) {
    if (quantity == kFractions[k]) return &owner.fraction[k];
  }
  if (quantity == Quantity::kBackground) return &owner.background;
  return quantity == Quantity::kScatter ? &owner.scatter : nullptr;
}

}  // namespace

double DecayParameters::tau_mean_ns() const {
  double sum = 0;
  for (int k = 0; k < components; ++k) sum += fraction[k] * tau_ns[k];
  return sum;
}

double DecayParameters::tau_intensity_ns() const {
  double sum = 0;
  for (int k = 0; k < components; ++k) sum += fraction[k] * tau_ns[k] * tau_ns[k];
  return sum / tau_mean_ns();
}

double DecayParameters::value(Quantity quantity) const {
  if (quantity == Quantity::kTauMean) return tau_mean_ns();
  if (quantity == Quantity::kTauIntensity) return tau_intensity_ns();
  const double* member = member_for(*this, quantity);
  return member != nullptr ? *member : std::numeric_limits<double>::quiet_NaN();
}

void DecayParameters::set(Quantity quantity, double value) {
  if (double* member = member_for(*this, quantity)) *member = value;
  double rest = 1;
  for (int k = 0; k + 1 < components; ++k) rest -= fraction[k];
  fraction[components - 1] = std::max(rest, 0.0);
}

void DecayParameters::sort_by_lifetime() {
  for (int end = components; end > 1; --end) {
    for (int k = 0; k + 1 < end; ++k) {
      if (tau_ns[k] <= tau_ns[k + 1]) continue;
      std::swap(tau_ns[k], tau_ns[k + 1]);
      std::swap(fraction[k], fraction[k + 1]);
    }
  }
}

void Ranges::validate() {
  if (components < 1 || components > kMaxComponents) bad_call("--components is {}, but must be 1, 2 or 3", components);
  for (const Quantity quantity : parameters()) {
    const Interval range = of(quantity);
    if (describe(quantity).units == "ns") {
      if (!(range.low >= 1e-4 && range.low <= range.high && range.high <= 1e9)) {
        bad_call("--{} {} is impossible: lifetimes are in ns, from 0.0001 up", name_of(quantity), to_string(range));
      }
    } else if (!(range.low >= 0 && range.low <= range.high && range.high <= 1)) {
      bad_call("--{} {} is impossible: it is a fraction, from 0 to 1", name_of(quantity), to_string(range));
    }
  }
  if (background.low + scatter.high >= 1) {
    bad_call("--background {} and --scatter {} leave no photons for the decay", to_string(background),
             to_string(scatter));
  }
  if (components == 3 && fraction[1] != Interval{0, 1}) {
    if (!fraction[0].fixed()) bad_call("--fraction2 can be limited only together with one fixed value of --fraction1");
    if (fraction[0].low + fraction[1].low > 1) bad_call("--fraction1 and --fraction2 add up to more than 1");
  }
  for (int k = 0; k + 1 < components; ++k) {
    if (tau_ns[k].low >= tau_ns[k + 1].high) {
      bad_call("--tau{} {} lies above --tau{} {}, but lifetimes are numbered from the shortest", k + 1,
               to_string(tau_ns[k]), k + 2, to_string(tau_ns[k + 1]));
    }
    tau_ns[k + 1].low = std::max(tau_ns[k + 1].low, tau_ns[k].low);
  }
  for (int k = components - 2; k >= 0; --k) tau_ns[k].high = std::min(tau_ns[k].high, tau_ns[k + 1].high);
}

std::vector<Quantity> Ranges::parameters() const {
  std::vector<Quantity> quantities(kLifetimes.begin(), kLifetimes.begin() + components);
  for (int k = 0; k + 1 < components; ++k) quantities.push_back(kFractions[k]);
  quantities.push_back(Quantity::kBackground);
  quantities.push_back(Quantity::kScatter);
  return quantities;
}

std::vector<Quantity> Ranges::estimates() const {
  std::vector<Quantity> quantities = parameters();
  quantities.push_back(Quantity::kTauMean);
  quantities.push_back(Quantity::kAmplitude);
  if (components > 1) quantities.push_back(Quantity::kTauIntensity);
  if (scatter.high == 0) std::erase(quantities, Quantity::kScatter);
  std::ranges::sort(quantities);
  return quantities;
}

Interval Ranges::of(Quantity quantity) const {
  const Interval* member = member_for(*this, quantity);
  return member != nullptr ? *member : Interval{tau_ns[0].low, tau_ns[components - 1].high};
}

Interval& Ranges::parameter(Quantity quantity) {
  Interval* member = member_for(*this, quantity);
  if (member == nullptr) throw std::logic_error("not a parameter of the decay");
  return *member;
}

DecayParameters Ranges::at(std::span<const double, kDimensions> unit) const {
  DecayParameters decay{.components = components};
  size_t next = 0;
  double rest = 1;
  for (int k = 0; k + 1 < components; ++k) {
    decay.fraction[k] = Interval{std::min(fraction[k].low, rest), std::min(fraction[k].high, rest)}.at(unit[next++]);
    rest -= decay.fraction[k];
  }
  decay.fraction[components - 1] = rest;
  for (int k = 0; k < components; ++k) decay.tau_ns[k] = tau_ns[k].at(unit[next++]);
  decay.scatter = scatter.at(unit[next + 1]);
  decay.background = std::min(background.at(unit[next]), 1 - decay.scatter);
  decay.sort_by_lifetime();
  return decay;
}

DecayParameters Ranges::spread(uint64_t index) const {
  std::array<double, kDimensions> unit{};
  for (size_t dimension = 0; dimension < kDimensions; ++dimension)
    unit[dimension] = radical_inverse(index + 1, dimension);
  return at(unit);
}

double radical_inverse(uint64_t index, size_t dimension) {
  constexpr std::array<uint64_t, Ranges::kDimensions> kPrimes{2, 3, 5, 7, 11, 13, 17};
  const uint64_t base = kPrimes.at(dimension);
  double inverse = 0;
  double place = 1;
  for (; index > 0; index /= base) {
    place /= static_cast<double>(base);
    inverse += static_cast<double>(index % base) * place;
  }
  return inverse;
}

}  // namespace annflim
