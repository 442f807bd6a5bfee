#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/core/random.h"
#include "deploy/core/thread_pool.h"
#include "deploy/decay/decay_model.h"
#include "deploy/network/experiment_json.h"

namespace annflim {

/// A decay and the photons that it gives in the window, on average.
struct Specimen {
  DecayParameters decay;
  double photons = 0;
};

/// Histograms with what is known of them, one value for each.
struct Histograms {
  std::vector<float> counts;  ///< Over all bins; zero outside the window.
  size_t bins;
  Maps truth;  ///< Its photons are the expected ones.
  std::optional<Maps> mle;

  size_t size() const { return truth.pixels(); }
  CountsView view() const { return CountsView::of(counts, bins); }
};

/// The maps that a truth has: those that an estimator with these ranges reports, without sigmas.
std::vector<Output> truth_outputs(const Ranges& ranges);

/// Draws Poisson histograms of an instrument.
class Simulator {
 public:
  Simulator(const Instrument& instrument, const Ranges& ranges, uint64_t seed);

  /// `repeats` histograms of each of the points. A point's noise depends on the seed and its index alone.
  Histograms draw(IndexRange points, size_t repeats, const std::function<Specimen(size_t point)>& specimen) const;

 private:
  Instrument instrument_;
  std::vector<Output> outputs_;
  DecayModel model_;
  uint64_t seed_;
};

/// A Hammersley set over an experiment's ranges: photons log-uniform, the rest uniform. The seed slides the whole set
/// around the unit cube, so that sets of two seeds share no point.
class HammersleySet {
 public:
  HammersleySet(const Ranges& ranges, Interval photons, size_t points, uint64_t seed);
  Specimen operator()(size_t point) const;

 private:
  Ranges ranges_;
  Interval photons_;
  size_t points_;
  std::array<double, Ranges::kDimensions> offsets_{};
};

}  // namespace annflim
