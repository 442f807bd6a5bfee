#pragma once

#include <optional>

#include "deploy/diagnostics/log.h"
#include "imaging/deconvolve/problem.h"

namespace annflim::imaging {

constexpr size_t kMostOwnIterations = 100;
/// Without a number of iterations, it stops after two steps that each lower the I-divergence by a lesser share.
constexpr double kLeastGain = 0.005;

struct Iterating {
  std::optional<size_t> iterations;
  bool is_accelerated = true;
};

/// Richardson-Lucy with Biggs and Andrews' acceleration. Returns the I-divergence before each step.
std::vector<double> iterate(Stepper& stepper, const Iterating& how, const Progress& progress = {});

}  // namespace annflim::imaging
