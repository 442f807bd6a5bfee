#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "deploy/fit/pooled_fit.h"

// Model selection for a pooled decay. tau_mean is weighted by amplitude, so a component that is not there can take half
// of it with hardly a photon. docs/methods.md has the rules.
namespace annflim {

/// One shorter than the IRF is wide, with less than this fraction of the photons, cannot be told from scattered light.
constexpr double kMostScatterFraction = 0.05;
/// Of the likelihood-ratio test (LRT) for a further component, at a level of 0.001.
constexpr double kCriticalValue = 14;
/// The RMS relative residual that small flaws of an instrument leave.
constexpr double kFlawResidual = 0.015;

/// On a trial's last component.
enum class LrtOutcome : uint8_t { kSupported, kWithinChance, kTooWeak, kScatter, kBackground };
std::string_view in_words(LrtOutcome support);

struct ComponentTrial {
  int components;
  bool has_scatter;
  double shift_ns;
  double reduced_deviance;
  double lrt_statistic;  ///< The fall in deviance from one component fewer.
  double tau_mean_ns;
  LrtOutcome support;
};

struct SelectionRules {
  bool drops_unsupported = true;  ///< Otherwise the fit has all components of its bounds, and is only flagged.
  double shortest_real_ns = 0;    ///< Where it is known that components this short are real; else 0.
  /// The LRT statistic of a second component in the image that the decay is a part of, where that supports one; else 0.
  /// A part that is too dim to show it then keeps it, since its brightness would otherwise turn into lifetime.
  double usual_lrt_per_photon = 0;
  std::shared_ptr<SharedStarts> starts;  ///< Null unless the decay is one of many such parts.
};

struct SupportedFit {
  /// Its maps have all components of the bounds, and its decay and its bounds those that were fitted.
  PooledFit fit;
  int supported = 1;
  std::vector<ComponentTrial> trials;
  double lrt_per_photon = 0;  ///< Of the most components over one, at the instrument's shift.
};

/// Fits 1, 2... components up to those of `bounds`, each with its own shift unless the instrument's was given, and
/// keeps the fewest that the data support. `counts` covers all bins.
SupportedFit fit_supported(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                           const SelectionRules& rules = {}, const Blank& blank = {});

/// The least LRT statistic that keeps a second component in so many photons, where it usually is this.
inline double critical_value_of_part(double usual_lrt_per_photon, double photons) {
  // The statistic's root is near normal with a sigma of 1, so this drops one such part of a hundred.
  const double root = std::max(std::sqrt(usual_lrt_per_photon * photons) - 2.3, 0.0);
  return root * root;
}

/// The lifetime below which a weak component is taken for scattered light.
double scatter_lifetime_ns(const Instrument& instrument);

/// Bounds for fewer components, any of which may lie wherever one of `bounds` did.
Ranges with_components(Ranges bounds, int components);

/// Gives a pixel of `maps` the fit in `fewer`, and flags it. The dropped components come first, with fractions of 0 and
/// the shortest lifetime that is left. The two may be the same maps.
void take_fewer_components(const MapsView& fewer, int components, size_t pixel, const MapsView& maps);

}  // namespace annflim
