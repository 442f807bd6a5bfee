#pragma once

#include <array>

#include "deploy/core/random.h"
#include "deploy/core/thread_pool.h"
#include "deploy/network/float_matrix.h"
#include "deploy/network/specialise.h"

namespace annflim {

/// The inputs that a network would get from decays of a prior. The sums are drawn from a normal distribution with their
/// exact covariance, which costs far less than histograms.
struct SimulatedSums {
  static constexpr size_t kSums = 8;
  /// The sums, the logarithm of the photons, and a constant 1.
  static constexpr size_t kInputs = kSums + 2;
  static constexpr size_t kPoints = 4096;
  /// Two pairs of opposite noise. Their mean is nearly the expected value of any smooth function.
  static constexpr size_t kDraws = 4;

  struct Point {
    DecayParameters decay;
    double photons;
    double amplitude_per_photon = 0;
    bool is_near_typical;
    bool is_outlier = false;
  };

  SimulatedSums(const Instrument& instrument, const NetworkPrior& prior, Random& random, ThreadPool& threads);

  NetworkInput input;
  std::vector<Point> points;  ///< Dim and bright ones take turns.
  FloatMatrix inputs{kPoints * kDraws, kInputs};
};

}  // namespace annflim
