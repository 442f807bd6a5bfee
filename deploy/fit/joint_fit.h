#pragma once

#include "deploy/core/thread_pool.h"
#include "deploy/fit/pooled_fit.h"

// Global analysis of decays that each have an instrument of their own.
namespace annflim {

struct MeasuredDecay {
  Instrument instrument;
  std::vector<double> counts;  ///< Over all bins.
  Blank blank;
};

struct JointFit {
  JointLifetimes lifetimes;
  double deviance;

  double sigma_ns(size_t component) const;
};

/// Poisson maximum likelihood, with lifetimes that all decays share and fractions and backgrounds of their own.
/// Levenberg-Marquardt on the lifetimes' profile likelihood.
JointFit fit_jointly(std::span<const MeasuredDecay> decays, const Ranges& bounds, ThreadPool& threads);

/// A fit with those lifetimes, whose sigmas include their uncertainty.
PooledFit fit_with_lifetimes(const Instrument& instrument, std::span<const double> counts, const Ranges& bounds,
                             const JointLifetimes& lifetimes, const Blank& blank = {});

}  // namespace annflim
