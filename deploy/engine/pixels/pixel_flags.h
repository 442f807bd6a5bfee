#pragma once

#include <span>

#include "deploy/core/maps.h"
#include "deploy/core/thread_pool.h"
#include "deploy/engine/result.h"
#include "deploy/io/cube.h"

// The reasons for doubt that no estimator sees.

namespace annflim {

/// Flags these pixels, and those whose sums of neighbours hold them.
void flag_clipped(std::span<const size_t> pixels, size_t bin_radius, Maps& maps);

/// No mixture of lifetimes lies outside the universal semicircle. Noise takes half of a pure dye's pixels there, so
/// only those that are three sigmas out are flagged. Does nothing to maps without a phasor.
void flag_outside_semicircle(Maps& maps);

/// Photons that a correction has restored lessen no noise. A pixel of n had 1 / (1 + n `per_photon`) of them counted.
/// `excess_noise` is a camera's variance over Poisson's.
void widen_sigmas(double per_photon, double excess_noise, Maps& maps);

/// Negative inside.
double distance_outside_semicircle(double g, double s);

/// The photons of some pixels around each.
struct Brightness {
  std::span<const float> photons;
  double pixels;
  double least_fitted = 0;  ///< No pixel with fewer has an estimate.
};

/// Dark counts and room light can lift the empty parts of an image over the usual threshold, and their lifetimes are
/// noise. Where the pixels that are no brighter than the pooled background together show no decay, this takes their
/// estimates from `fit` and makes its pooled fit again.
Result without_empty_background(Result fit, const Brightness& brightness, Cube& cube, const Plan& plan,
                                ThreadPool& threads);

}  // namespace annflim
