#pragma once

#include <functional>
#include <span>

#include "deploy/decay/parameters.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

/// What an image's decays are like, for the estimators that are tuned to that.
struct TypicalDecay {
  DecayParameters decay;         ///< With two components, whatever the method has.
  std::vector<double> expected;  ///< Its counts in the window.
  double fitted_background = 0;  ///< The fraction in those pixels that are bright enough to be fitted.
  double background_sigma = 0;
  double dark_counts =
      0;  ///< In the window of each pixel, where they are told apart. The fraction is then of the other photons.
};

/// `sum_fitted_pixels` takes a pass over the counts, and is called only where the background is large.
TypicalDecay fit_typical_decay(const Instrument& instrument, std::span<const double> decay, const Blank& blank,
                               Interval background, const std::function<std::vector<double>()>& sum_fitted_pixels = {});

/// Two exponentials take a long third one for background, and subtracting that would move every phasor outward.
TypicalDecay with_background_of_three(TypicalDecay typical, const Instrument& instrument, std::span<const double> decay,
                                      const Blank& blank, Interval background);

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
