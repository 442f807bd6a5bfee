#pragma once

#include <span>

#include "deploy/decay/parameters.h"

namespace annflim {

/// A component that holds almost no photons, as in a sample with one lifetime, says nothing about its own lifetime.
/// It is given a plausible one.
DecayParameters without_spurious(DecayParameters decay);

/// Ranges around the pooled decays of sample images, wide enough for the other conditions of an experiment.
Ranges ranges_around(std::span<const DecayParameters> samples);

/// The photons of the pixel that a typical photon is in. The typical pixel is often empty background.
double photon_weighted_median(std::span<const float> photons);

/// The brightness to train for, from the photons of the sample images' pixels.
Interval photons_around(std::span<const float> photons);

}  // namespace annflim
