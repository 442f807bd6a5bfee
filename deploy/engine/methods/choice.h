#pragma once

#include "deploy/engine/methods/registry.h"
#include "deploy/fit/component_selection.h"
#include "deploy/network/specialise.h"

// What is best for some data, where the user has not said.
namespace annflim {

/// Of the pixels of one image, before any binning. Unknown for a caller that has only a part of it.
struct PixelBrightness {
  size_t pixels = 0;
  std::optional<double> dim, typical, brightest;  ///< Their photons.
  double background = 0;                          ///< Of each, in photons.
};

/// For --method auto. `pooled` is the fit of the whole decay.
const Method& best_method(const Request& request, const Instrument& instrument, const SupportedFit& pooled,
                          const PixelBrightness& brightness);

/// A pixel with fewer is too dim for the method.
double photons_needed(const Method& method, const Ranges& bounds);

/// Maximum likelihood takes the pixels that have so many.
double bright_photons_of(const Model& network);

/// Why a trained model does not cover these data, in words; empty if it does. `pooled` has two components if they
/// support them.
std::string why_beyond(const Model& model, const Instrument& today, const SupportedFit& pooled,
                       const PixelBrightness& brightness);

/// The ranges that were given, and for the rest some around the pooled decay. They come in steps, so that like files
/// share a network.
NetworkPrior prior_for(const RangeSettings& given, const Instrument& instrument, const PooledFit& pooled,
                       const PixelBrightness& brightness);

}  // namespace annflim
