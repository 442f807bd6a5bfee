#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/engine/image_estimator.h"
#include "deploy/fit/supported_components.h"
#include "deploy/fit/unmixer.h"

namespace annflim {

/// What an estimator is made from. Making it reads no counts and fits nothing.
struct MethodInputs {
  const Instrument& instrument;
  const Blank& blank;  ///< Of the most pixels that a histogram sums; empty unless the method models it.
  const Ranges& bounds;
  const Request& request;
  const TypicalDecay* typical;  ///< Null unless the method needs it.
  const Model* model;
  Log& log;
  /// Where each pixel is to keep only the components that it supports.
  std::optional<PixelLrt> support;
  bool has_bright_pixels = false;      ///< Brighter than a network serves best.
  const Patterns* patterns = nullptr;  ///< Null unless the method needs them.
};

/// All that a caller may know of a method before it is made.
struct Method {
  /// One that is optional is estimated unless it is given, or --tail is.
  enum class Irf : uint8_t { kOptional, kNeeded, kUnused, kOnlyIfGiven };
  enum class Network : uint8_t { kNone, kGivesStart, kGivesEstimates };
  /// What a pixel's estimate depends on, beside its own counts and the calibration.
  enum class Needs : uint8_t { kNothing, kTypicalDecay, kAllPixels, kMeasuredPatterns };

  /// What does without a component that the data do not support.
  enum class Drops : uint8_t { kNothing, kEachPixel, kWholeImage };

  std::string_view name;
  std::string_view title;
  std::unique_ptr<ImageEstimator> (*make)(const MethodInputs&);
  Irf irf = Irf::kOptional;
  Needs needs = Needs::kNothing;
  int usual_components = 2;
  Network network = Network::kNone;
  Drops drops = Drops::kNothing;
  bool models_blank = false;  ///< It is an iterative fit. See CountPreparation for the others.
  bool gives_phasor = false;
  bool needs_even_bins = false;
  size_t fewest_values = 2;  ///< Of a camera, that are independent.

  bool is_solved_network() const { return network == Network::kGivesEstimates && drops == Drops::kWholeImage; }
  /// It maps several lifetimes, whose number and ranges the user may set.
  bool fits_components() const { return usual_components > 1 && needs != Needs::kMeasuredPatterns; }
};

std::span<const Method> all_methods();
/// Those that --method takes.
std::vector<std::string_view> method_names();
/// Throws on an unknown name.
const Method& find_method(std::string_view name);
/// The one that gives g and s.
const Method& phasor_method();
/// "network", where there is no model.
const Method& solved_network_method();
/// Throws on a name that --method does not take. "auto" stands in for the one that `best_method` will choose.
const Method& method_of(const Request& request);
/// Throws, naming the methods that can, where this one cannot serve a camera.
void require_suited(const Method& method, const Instrument& instrument);
/// Whether the request's method fits a tail, whatever else is said of the IRF.
bool is_tail_method(const Request& request);

}  // namespace annflim
