#pragma once

#include <memory>
#include <string>

#include "deploy/engine/derived_maps.h"
#include "deploy/engine/methods.h"

namespace annflim {

/// The lifetime that FRET is measured against. Pixels are compared with pixels, and pooled fits with pooled fits.
struct Donor {
  double mean_ns = 0;
  double pooled_ns = 0;
};

/// What has been measured before a plan is made.
struct PlanInputs {
  const Request& request;
  const Method& method;
  Instrument instrument;  ///< With the file's drift.
  std::shared_ptr<const Model> model;
  std::optional<int> components;  ///< The calibration's.
  const TypicalDecay* typical = nullptr;
  std::optional<Donor> donor;
};

/// How the pixels of one channel are to be fitted.
struct Plan {
  const Method* method;
  std::string title;                   ///< The method in words.
  std::shared_ptr<const Model> model;  ///< Also where it gives only the instrument.
  Instrument instrument;
  Ranges bounds;
  Ranges pooled_bounds;  ///< A network's ranges do not bind the pooled fit, which is there to check it.
  PixelSettings pixels;
  std::optional<Donor> donor;
  std::unique_ptr<ImageEstimator> estimator;
  std::vector<const DerivedMap*> derived;
  std::vector<Output> outputs;  ///< The estimator's, and the derived ones.
};

/// Reads no counts, and fits nothing.
Plan make_plan(const PlanInputs& inputs, Log& log);

/// As flags: "--tau1 0.2:0.8 --tau2 ...".
std::string as_flags(const Ranges& ranges, const RangeSettings& leave_out = {});

}  // namespace annflim
