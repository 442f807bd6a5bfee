#pragma once

#include <memory>
#include <string>

#include "deploy/engine/count_preparation.h"
#include "deploy/engine/derived/anisotropy.h"
#include "deploy/engine/derived/derived_maps.h"
#include "deploy/engine/gpu/gpu_choice.h"
#include "deploy/engine/pooled/pooled_model.h"

namespace annflim {

/// The lifetime that FRET is measured against. Pixels are compared with pixels, and pooled fits with pooled fits.
struct Donor {
  double mean_ns = 0;
  double pooled_ns = 0;
  double pooled_total_sigma_ns = 0;
};

/// What has been measured before a plan is made.
struct PlanInputs {
  const Request& request;
  const Method& method;
  Instrument instrument;  ///< With the file's drift.
  Blank blank;            ///< Of one pixel.
  std::shared_ptr<const Model> model;
  std::optional<int> components;  ///< The calibration's.
  const TypicalDecay* typical = nullptr;
  std::optional<Donor> donor;
  /// Of the whole decay, by `pooled_model`. Without it, pixels have all components.
  const SupportedFit* support = nullptr;
  double summed_pixels = 1;  ///< In each histogram that is fitted, at the most.
  std::optional<Patterns> patterns;
  Workload workload;
  std::shared_ptr<const Model> solved;  ///< For a network without a model.
  bool has_bright_pixels = false;       ///< Brighter than a network serves best, and not binned adaptively.
  double scatter = 0;                   ///< A fraction of the photons that was found unasked.
  double pile_up_per_photon = 0;
  double excess_noise = 1;
  std::optional<PolarisedPair> pair;
};

/// How the pixels of one channel are to be fitted.
struct Plan {
  const Method* method;
  std::string title;                   ///< The method in words.
  std::shared_ptr<const Model> model;  ///< Also where it gives only the instrument.
  Instrument instrument;
  Blank blank;  ///< Of one pixel.
  Ranges bounds;
  PooledModel pooled;
  PixelSettings pixels;
  std::optional<Donor> donor;
  std::unique_ptr<ImageEstimator> estimator;
  std::vector<const DerivedMap*> derived;
  std::vector<Output> outputs;   ///< The estimator's, and the derived ones.
  int estimated_components = 0;  ///< Where the estimator has fewer than `bounds` and the maps; else 0.
  double summed_pixels = 1;
  CountPreparation preparation;
  std::vector<ComponentTrial> evidence;  ///< Where the number of components was chosen.
  std::optional<ComponentFractions> fractions;
  std::optional<FretTrajectory> trajectory;
  /// Where pile-up is corrected, a pixel of n photons had 1 / (1 + n times this) of them counted.
  double pile_up_per_photon = 0;
  double excess_noise = 1;  ///< A camera's variance over Poisson's.
  std::optional<PolarisedPair> pair;
  double background_sigma = 0;  ///< Of the fraction that a closed form takes every pixel to have.

  /// Turns the photons of so many pooled pixels into those of one pixel of a map.
  double per_map_pixel(size_t pooled_pixels) const {
    return pixels.pool ? 1 : (pixels.bins_adaptively ? 1 : summed_pixels) / static_cast<double>(pooled_pixels);
  }
};

/// Reads no counts, and fits nothing.
Plan make_plan(const PlanInputs& inputs, Log& log);

/// For the phasors of a fit by another method, with its instrument and its binning.
Plan plan_phasor(const Request& request, const Plan& fit, const TypicalDecay& typical);

/// As flags: "--tau1 0.2:0.8 --tau2 ...".
std::string as_flags(const Ranges& ranges, const RangeSettings& leave_out = {});

}  // namespace annflim
