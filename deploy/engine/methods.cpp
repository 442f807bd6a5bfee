#include "deploy/engine/methods.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "deploy/core/error.h"

namespace annflim {

// Each is in a file of the folder methods.
using Factory = std::unique_ptr<ImageEstimator>(const MethodInputs&);
Factory make_mle, make_least_squares, make_global, make_laguerre, make_iem, make_cmm, make_phasor, make_bcmm,
    make_unmixer, make_network, make_refined_network;

namespace {

using enum Method::Irf;
using enum Method::Needs;
using enum Method::Network;
using Drops = Method::Drops;

/// An iterative fit of the decay model.
constexpr Method fit(Method method, Drops drops = Drops::kEachPixel) {
  method.drops = drops;
  method.models_extras = true;
  return method;
}

constexpr Method kMle = fit({"mle", "maximum likelihood", make_mle});
constexpr Method kNetwork{.name = "network", .title = "network", .make = make_network, .network = kGivesEstimates};
constexpr Method kRefined{.name = "network+mle",
                          .title = "maximum likelihood from the network",
                          .make = make_refined_network,
                          .network = kGivesStart,
                          .models_extras = true};

constexpr Method kPhasor{.name = "phasor",
                         .title = "phasor",
                         .make = make_phasor,
                         .needs = kTypicalDecay,
                         .usual_components = 1,
                         .gives_phasor = true};

constexpr std::array kMethods{
    kNetwork,
    kRefined,
    kMle,
    fit({"lsm", "least squares on the tail", make_least_squares, kUnused, kNothing, 2, "weights"}),
    fit({"lsir", "least squares with reconvolution", make_least_squares, kNeeded, kNothing, 2, "weights"}),
    fit({"global", "global maximum likelihood", make_global, kOptional, kAllPixels, 2, "segment"}, Drops::kWholeImage),
    Method{"laguerre", "Laguerre deconvolution", make_laguerre, kNeeded, kTypicalDecay, 2, "", kNone,
           Drops::kWholeImage},
    Method{"iem", "integral extraction", make_iem, kOptional, kTypicalDecay, 1},
    Method{"cmm", "centre of mass", make_cmm, kOptional, kTypicalDecay, 1},
    kPhasor,
    Method{"bcmm", "bi-exponential moments", make_bcmm, kOptional, kTypicalDecay},
    fit({"unmix", "linear unmixing", make_unmixer, kUnused, Method::Needs::kMeasuredPatterns, 2, "patterns"},
        Drops::kNothing),
};

const Method& classical_method(const std::string& name) {
  std::vector<std::string_view> names;
  for (const Method& method : kMethods) {
    if (method.network != kNone) continue;
    if (method.name == name) return method;
    names.push_back(method.name);
  }
  bad_call("--method is {:?}, but must be one of {}", name, fmt::join(names, ", "));
}

}  // namespace

std::span<const Method> all_methods() { return kMethods; }

const Method& phasor_method() { return kPhasor; }

const Method& find_method(std::string_view name) {
  const auto* method = std::ranges::find(kMethods, name, &Method::name);
  if (method == kMethods.end()) bad_call("there is no method {:?}", name);
  return *method;
}

const Method& method_of(const Request& request) {
  const MethodSettings& settings = request.method;
  // A pooled decay is too bright for a network.
  const Method& method = !settings.model       ? classical_method(settings.name)
                         : request.pixels.pool ? kMle
                         : settings.refine     ? kRefined
                                               : kNetwork;
  for (const Method& other : kMethods) {
    if (!other.own_setting.empty() && other.own_setting != method.own_setting)
      request.given.forbid({other.own_setting},
                           fmt::format("{}; it is for a method such as {}", method.name, other.name));
  }
  if (!method.gives_phasor) {
    const std::string other = fmt::format("{}; it is for --method phasor", method.name);
    request.given.forbid({"phasor-components", "fret-trajectory"}, other);
    if (!request.pixels.labels.uses_phasor() && !request.pictures.has_phasor())
      request.given.forbid({"harmonic"}, other + ", cursors or --pictures phasor");
  }
  if (settings.follows_trajectory && !settings.maps_fret())
    bad_call("--fret-trajectory starts at the donor's lifetime: give --donor-tau or --donor");
  if (method.needs == Method::Needs::kMeasuredPatterns && settings.patterns.empty())
    bad_call("{} needs a recording of each pure species: give --patterns FILE,FILE", method.name);
  return method;
}

}  // namespace annflim
