#pragma once

#include "deploy/core/thread_pool.h"
#include "deploy/engine/result.h"
#include "deploy/io/cube.h"

namespace annflim {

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
