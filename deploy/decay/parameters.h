#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "deploy/core/interval.h"
#include "deploy/core/quantity.h"
#include "deploy/maths/tables.h"

namespace annflim {

/// One decay, apart from its brightness.
struct DecayParameters {
  int components = 2;
  std::array<double, kMaxComponents> tau_ns{};
  std::array<double, kMaxComponents> fraction{};  ///< Fractions of the amplitude; they sum to 1.
  double background = 0;                          ///< Fraction of the photons in the window.
  double scatter = 0;                             ///< Fraction of the photons in the window.

  static DecayParameters single(double tau_ns) { return {.components = 1, .tau_ns = {tau_ns}, .fraction = {1}}; }

  double tau_mean_ns() const;
  double tau_intensity_ns() const;
  /// NaN for a quantity that the parameters alone do not give.
  double value(Quantity quantity) const;
  void set(Quantity quantity, double value);
  void sort_by_lifetime();
};

/// The lifetimes that many decays share.
struct JointLifetimes {
  std::vector<double> tau_ns;
  std::vector<double> information;  ///< Fisher's matrix, of their logarithms.
};

/// The ranges that a network is trained on, or the bounds of a fit.
struct Ranges {
  /// Lifetimes, fractions, background and scatter.
  static constexpr size_t kDimensions = 2 * kMaxComponents + 1;

  int components = 2;
  std::array<Interval, kMaxComponents> tau_ns{};
  /// The second can be narrowed only where the first is fixed.
  std::array<Interval, kMaxComponents - 1> fraction{{{0, 1}, {0, 1}}};
  Interval background;
  Interval scatter;

  /// Throws on ranges that no decay can have. Narrows the lifetimes' to those that ascending lifetimes can reach.
  void validate();
  /// The parameters that have a range of their own, fixed or not.
  std::vector<Quantity> parameters() const;
  /// What an estimator with these ranges reports.
  std::vector<Quantity> estimates() const;
  /// Of a parameter, or the ends that a mean lifetime can reach.
  Interval of(Quantity quantity) const;
  Interval& parameter(Quantity quantity);
  /// Maps a point of the unit cube evenly onto the ranges. The coordinates that matter most come first.
  DecayParameters at(std::span<const double, kDimensions> unit) const;
  /// Point `index` of a sequence that covers the ranges evenly.
  DecayParameters spread(uint64_t index) const;
};

/// The digits of `index` in a prime base, mirrored behind the point: a coordinate of a Halton or Hammersley set.
double radical_inverse(uint64_t index, size_t dimension);

}  // namespace annflim
