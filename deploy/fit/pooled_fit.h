#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "deploy/core/maps.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/blank.h"
#include "deploy/fit/deviance.h"

namespace annflim {

/// The maximum-likelihood fit of a decay that sums many pixels.
struct PooledFit {
  Maps maps;  ///< Of one pixel.
  DecayParameters decay;
  std::vector<double> expected;  ///< The fit's counts in the window.
  Ranges bounds;
  Blank blank;
  std::vector<double> counts;  ///< In the window.
  double deviance = 0;
  double decay_photons = 0;  ///< Those of `expected` that are not the blank's.
  /// Of a fit of patterns, which has no decay to derive them from. The lower quantity comes first.
  std::map<std::pair<Quantity, Quantity>, double> correlations;

  bool succeeded() const;
  double photons() const { return maps.value(Quantity::kPhotons)[0]; }
  /// NaN for one that it does not have.
  double value(Quantity quantity) const { return maps.has(quantity) ? maps.value(quantity)[0] : kNoValue; }
  double sigma(Quantity quantity) const { return maps.sigma(quantity).empty() ? kNoValue : maps.sigma(quantity)[0]; }
};

class StartTable;

/// The start tables of many fits with one instrument and one set of bounds, by their components and their scatter.
struct SharedStarts {
  std::mutex mutex;
  std::map<std::pair<int, bool>, std::shared_ptr<const StartTable>> tables;
};

struct PooledSearch {
  const PooledFit* start = nullptr;  ///< It has the same bounds, and has succeeded.
  SharedStarts* starts = nullptr;    ///< Of the many parts of an image, whose fits are quick ones.
};

/// `counts` covers all bins.
PooledFit fit_pooled(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                     const Blank& blank = {}, PooledSearch search = {});

/// The bounds of a fit where nobody gives any: what the instrument can resolve.
Ranges widest_bounds(const Instrument& instrument, int components);

/// The most that a fit has unasked.
int most_components(const Instrument& instrument);

/// Throws where a fit has more unknowns than a camera's gates can tell.
void require_enough_gates(const Instrument& instrument, const Ranges& bounds);

/// The decay that a pixel's maps describe.
DecayParameters parameters_at(const MapsView& maps, size_t pixel, int components);

/// Those that are not fixed, and the brightness.
int free_parameters(const Ranges& bounds);

/// Turns a decay's shares of the window into the counts, with the blank's, that suit `counts` best. Returns the
/// decay's.
double scale_to_counts(const Response& response, const Blank& blank, std::span<const double> counts,
                       std::span<double> fractions);

inline std::span<const double> in_window(std::span<const double> counts, const Instrument& instrument) {
  return counts.subspan(instrument.window.begin, instrument.window.size());
}

}  // namespace annflim
