#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "deploy/core/buffer.h"
#include "deploy/core/counts.h"
#include "deploy/core/maps.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/decay_fitter.h"
#include "deploy/fit/gate_table.h"
#include "deploy/fit/merged_bins.h"
#include "deploy/fit/start_table.h"

namespace annflim {

/// All that the back ends of DecayFitter share. Its tables point into it, so it stays where it was made.
struct FitPlan {
  static constexpr size_t kTilePixels = 1024;

  FitPlan(const Instrument& instrument, const FitOptions& fit_options);
  FitPlan(const FitPlan&) = delete;
  FitPlan& operator=(const FitPlan&) = delete;

  FitShape shape() const {
    return {options.bounds.components, options.bounds.scatter.high > 0 || !double_extras.empty(),
            options.cost != Cost::kPoisson};
  }

  FitOptions options;
  IndexRange window;
  DecayModel model;
  GateTable gates;
  std::vector<BinExtra<double>> double_extras;
  std::vector<BinExtra<float>> float_extras;
  FitTables<double> double_tables;
  FitTables<float> float_tables;
  std::shared_ptr<const StartTable> starts;  ///< Null for a fitter that needs none.
  MergedBins merged;                         ///< Empty where the search takes all bins.
};

/// One call of a back end.
struct TileFit {
  const FitPlan& plan;
  const MapsView* start;  ///< Null to search the start table.
  CountsView tile;
  const MapsView& maps;
  Scratch scratch;
};

// A file for each, since they take long to compile.
void fit_likelihood_simd(const TileFit& job);
void fit_least_squares_simd(const TileFit& job);
void fit_in_double_precision(const TileFit& job);

/// One pass of a global fit over some pixels. `maps` has their photons, and `scratch` is as large as the plan's
/// DecayFitter takes.
void fit_with_shared_lifetimes(const FitPlan& plan, const SharedLifetimes& shared, CountsView counts,
                               const MapsView& maps, Scratch scratch);

}  // namespace annflim
