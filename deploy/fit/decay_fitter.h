#pragma once

#include <memory>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/decay/instrument.h"
#include "deploy/decay/parameters.h"
#include "deploy/fit/blank.h"

namespace annflim {

/// What an iterative fit minimises.
enum class Cost {
  kPoisson,                 ///< The deviance: maximum likelihood.
  kSquaresWeightedByCount,  ///< Each count stands for its own variance.
  kSquares,
};

class StartTable;

struct FitOptions {
  Ranges bounds;
  Cost cost = Cost::kPoisson;
  int max_iterations = 60;
  /// One pixel at a time in double precision, from every family of starts and to a far tighter tolerance.
  /// For pooled decays, whose millions of photons floats cannot resolve.
  bool is_double_precision = false;
  /// For one lifetime by maximum likelihood: makes up for the bias that a background's bound at 0 brings.
  bool corrects_zero_background = false;
  /// In double precision, tries further starts only where a solution is doubtful, and stops at a hundredth of a sigma.
  bool is_quick = false;
  bool needs_starts = true;                  ///< Not so where only `fit_from` is called, in double precision.
  std::shared_ptr<const StartTable> starts;  ///< Of a fitter with the same bounds, to spare making them again.
  bool may_merge_bins = true;                ///< See MergedBins.
  Blank blank;
  /// For kSquares: empty, or a decay over the window to which each bin's variance is proportional.
  std::vector<double> variances;
};

struct FitPlan;

/// Fits 1 to 3 exponentials within bounds, vectorised across pixels.
class DecayFitter : public Estimator {
 public:
  /// Throws on options that cannot be met.
  DecayFitter(const Instrument& instrument, const FitOptions& options);
  ~DecayFitter() override;

  std::vector<Output> outputs() const override;
  size_t tile_pixels() const override;
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;

  /// Like `fit`, but from the lifetimes, fractions, background and scatter in `start`, which may be `maps`.
  void fit_from(const MapsView& start, CountsView tile, const MapsView& maps, Scratch scratch) const;

  const FitPlan& plan() const { return *plan_; }

 private:
  std::unique_ptr<const FitPlan> plan_;
};

}  // namespace annflim
