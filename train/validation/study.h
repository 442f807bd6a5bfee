#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/diagnostics/log.h"
#include "deploy/network/model.h"
#include "synth/simulator.h"

namespace annflim {

/// How one method did on one quantity. Failed pixels are in none of these; NaN stands for what does not apply.
struct Score {
  double mean = kNoValue, bias = kNoValue, deviation = kNoValue, rmse = kNoValue;
  double recovered = kNoValue;  ///< The slope of the estimates against the truth.
  double within_one_sigma = kNoValue, within_two_sigmas = kNoValue;
};

struct Outcome {
  PerQuantity<Score> scores;
  double failed = 0;   ///< Fraction without an estimate, or not converged.
  double flagged = 0;  ///< Fraction with any status bit.
};

/// The same histograms, put to every method.
struct Trial {
  double at = 0;  ///< The value that its sweep varies.
  Specimen specimen;
  std::vector<Outcome> outcomes;
  /// The Bayes floor where the decays fill the ranges, and the Cramer-Rao bound where they are one.
  std::optional<PerQuantity<double>> limit;
};

struct Sweep {
  Quantity varied = Quantity::kPhotons;
  std::vector<Trial> trials;
};

/// A network beside the classical fitters, on simulated histograms.
struct Study {
  static constexpr size_t kNetwork = 0;
  static constexpr size_t kSolved = 1;
  static constexpr size_t kMle = 3;
  static constexpr size_t kHistogramsPerLevel = 2000;
  static constexpr size_t kRepeats = 400;

  std::vector<std::string> methods;
  std::vector<Quantity> quantities;  ///< Lifetimes and fractions that are free, tau_mean first.
  Specimen centre;                   ///< Around which the sweeps go.
  Sweep levels;                      ///< Decays over the whole ranges, at each brightness.
  std::vector<Sweep> sweeps;         ///< Within the ranges.
  std::vector<Sweep> outside;        ///< Past their ends.
  /// By bins of drift, with these outcomes: the network, the network as `fit` corrects it, and `mle` uncorrected.
  std::vector<Trial> drift;
  std::vector<double> pixels_per_second;  ///< On one thread.
};

Study run_study(const Model& model, uint64_t seed, ThreadPool& pool, const Progress& progress);

}  // namespace annflim
