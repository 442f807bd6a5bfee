#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "deploy/engine/image_estimator.h"
#include "deploy/fit/decay_fitter.h"

namespace annflim {

/// Does what fit_with_shared_lifetimes does, on another device and for many pixels at once. False if it could not.
using SharedPass = std::function<bool(const SharedLifetimes&, CountsView, const MapsView&)>;

/// Maximum likelihood with lifetimes that a group of pixels shares, and shares of their own.
///
/// `groups` numbers each pixel's group from 1; a pixel with 0 is left as it is. `maps` comes with the photons, and has
/// the fitter's outputs. `overlap` is how many pixels each photon is in, after binning; it counts once in a sigma.
/// With `known`, all groups have those lifetimes.
void fit_globally(const DecayFitter& fitter, const BandWalk& walk, std::span<const uint32_t> groups, double overlap,
                  const std::optional<JointLifetimes>& known, const MapsView& maps, ThreadPool& pool,
                  const SharedPass& elsewhere = {});

}  // namespace annflim
