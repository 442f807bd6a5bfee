#pragma once

// The plain structs through which the per-pixel maths is told about an instrument and a fit.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "deploy/core/maps.h"
#include "deploy/core/status.h"
#include "deploy/maths/network_tables.h"

#ifdef __CUDACC__
#define ANNFLIM_MATHS __host__ __device__ inline
#define ANNFLIM_HOT __host__ __device__ __forceinline__
#ifdef __CUDA_ARCH__
#define ANNFLIM_UNROLL _Pragma("unroll")
#else
#define ANNFLIM_UNROLL
#endif
#else
#define ANNFLIM_MATHS inline
#define ANNFLIM_HOT inline __attribute__((always_inline))
#define ANNFLIM_UNROLL _Pragma("GCC unroll 8")
#endif

namespace annflim {

constexpr int kMaxComponents = 3;

/// The IRF within one bin. Its density is c0 + c1 z + c2 z^2, where z is the time left to the bin's end, in bins.
template <class Real>
struct IrfBin {
  Real total, c0, c1, c2;
};

/// Bins that the IRF does not reach, followed by bins that it does.
struct Stretch {
  int bins_outside_irf, bins_inside_irf;
};

/// Gates have no recursion. Each one's fraction of a lifetime's photons is a quadratic spline in the logarithm.
template <class Real>
struct GateTables {
  static constexpr int kKnotsPerLog = 32;

  /// Null for even bins. Else a row of knots for each gate, and one for the logarithm of the yield. After those come
  /// each gate's fraction of a background, and of scattered light.
  const Real* values;
  int knots;
  Real first_log_tau;

  constexpr int size(int gates) const { return (gates + 1) * knots + 2 * gates; }
};

/// An instrument as the decay recursion sees it: a lead-in, which is the period before the fit window, and the window.
template <class Real>
struct DecayTables {
  const Stretch* stretches;  ///< The lead-in's, then the window's.
  const IrfBin<Real>* irf;   ///< The lit bins in the same order. One pulse sums to 1.
  int lead_in_stretches, window_stretches, lead_in_irf_bins;
  int window_bins;
  Real bin_width_ns;
  Real period_bins;       ///< 0 where earlier pulses are ignored.
  Real start_population;  ///< 1 for a tail fit, whose decay starts with the window.
  Real irf_in_window;
  GateTables<Real> gates;
};

/// Where each parameter stands in a list of all that a fit can have.
namespace slot {
constexpr int kLogTau = 0;                                ///< One for each component, of the lifetime in ns.
constexpr int kSplit = kLogTau + kMaxComponents;          ///< A component's fraction of itself and all later ones.
constexpr int kBackground = kSplit + kMaxComponents - 1;  ///< Fraction of the photons.
constexpr int kScatter = kBackground + 1;                 ///< Fraction of the photons.
constexpr int kScale = kScatter + 1;                      ///< Photons of the model over those counted.
constexpr int kCount = kScale + 1;
}  // namespace slot

/// What a bin of the window has beside the decay.
template <class Real>
struct BinExtra {
  Real blank;   ///< Counts that were measured on a blank.
  Real weight;  ///< 0 for a bin that is left out. Else 1, or for least squares a factor on its weight.
};

template <class Real>
struct FitTables {
  DecayTables<Real> decay;
  Real low[slot::kCount], high[slot::kCount];
  /// Splits are fractions of the photons, in which the model is linear, unless the user has bounded the amplitudes.
  bool split_by_amplitude[kMaxComponents - 1];
  bool weight_by_counts;  ///< For least squares; otherwise all bins weigh the same.
  Real tolerance;         ///< The gain in deviance or chi-square that is not worth another step.
  int max_iterations;
  bool holds_lifetimes;           ///< They stay where they start, as in a global fit.
  bool corrects_zero_background;  ///< See Uncertainty::step_past_zero_background.
  const BinExtra<Real>* extras;   ///< Null, or one for each bin of the window.
};

/// Which of the compiled fits to run.
struct FitShape {
  int components;
  bool has_extras;  ///< Scattered light, a blank, or bins that are left out.
  bool least_squares;
};

/// Decays spread over the bounds of a fit, from which each pixel starts at the likeliest.
/// The log-likelihood is linear in the counts, so trying all of them on coarse bins costs less than one iteration.
struct StartTables {
  /// Candidates come in families of equal size that lie in different corners. A pixel whose fit may have stopped at
  /// a lesser optimum tries again from the best of another family. Bit 0 of a family is its half of the first
  /// split's range, and bit 1 its half of tau1's.
  static constexpr int kFamilies = 4;
  static constexpr int kGroups = 24;

  std::array<int, kGroups> group_ends;  ///< Of the coarse bins, within the window.
  int family_size;
  const float* log_fractions;  ///< (candidates, kGroups)
  const float* parameters;     ///< (candidates, slot::kCount)
};

constexpr size_t kLifetimePairs = kMaxComponents * (kMaxComponents + 1) / 2;

/// A cost as a function of shared log lifetimes alone, to second order.
template <class Value>
struct LifetimeProfile {
  Value cost{};
  std::array<Value, kMaxComponents> negative_gradient{};
  std::array<Value, kLifetimePairs> curvature{};  ///< The lower triangle, row after row.
};

/// One pass of a global fit. Each pointer leads to one value for each pixel.
struct SharedLifetimes {
  std::array<const float*, kMaxComponents> log_tau{};
  /// Of each pixel's whole group. Only the last pass has it, and writes the maps; the others fill `profile`.
  std::array<const float*, kLifetimePairs> group_curvature{};
  LifetimeProfile<float*> profile;

  constexpr bool writes_maps() const { return group_curvature[0] != nullptr; }
};

enum class ClosedFormKind : uint8_t { kIem, kCmm, kPhasor, kBcmm };

constexpr int kRatioCount = 256;

template <class Real>
struct ClosedFormTables {
  Real mean_low, mean_high, tau1_low, tau1_high, tau2_low, tau2_high;  ///< Bounds, in ns.
  Real omega_per_ns;
  /// For `iem` and `cmm`: their ratio at even steps of log tau. It falls.
  Real first_log_tau, log_tau_step;
  Real ratios[kRatioCount];
};

}  // namespace annflim
