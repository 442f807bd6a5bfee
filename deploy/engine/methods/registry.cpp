#include "deploy/engine/methods/registry.h"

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
  method.models_blank = true;
  return method;
}

constexpr Method kPhasor{.name = "phasor",
                         .title = "phasor",
                         .make = make_phasor,
                         .needs = kTypicalDecay,
                         .usual_components = 1,
                         .gives_phasor = true,
                         .fewest_values = 3};

constexpr Method on_even_bins(Method method) {
  method.needs_even_bins = true;
  return method;
}

bool can_serve(const Method& method, const Instrument& instrument) {
  return !instrument.axis.gates ||
         (!method.needs_even_bins && method.fewest_values <= instrument.independent_values() &&
          !(instrument.axis.has_phases() && method.irf == kUnused && method.fits_components()));
}

constexpr Method kSolvedNetwork{.name = "network",
                                .title = "a network solved for these data",
                                .make = make_network,
                                .network = kGivesEstimates,
                                .drops = Drops::kWholeImage};

constexpr std::array kMethods{
    fit({"auto", "the best for these data", make_mle}),
    Method{.name = "network", .title = "network", .make = make_network, .network = kGivesEstimates},
    fit({.name = "network+mle",
         .title = "maximum likelihood from the network",
         .make = make_refined_network,
         .network = kGivesStart},
        Drops::kNothing),
    fit({"mle", "maximum likelihood", make_mle}),
    fit({"lsm", "least squares on the tail", make_least_squares, kUnused, kTypicalDecay}),
    fit({"lsir", "least squares with reconvolution", make_least_squares, kNeeded, kTypicalDecay}),
    fit({"global", "global maximum likelihood", make_global, kOptional, kAllPixels}, Drops::kWholeImage),
    on_even_bins(
        {"laguerre", "Laguerre deconvolution", make_laguerre, kNeeded, kTypicalDecay, 2, kNone, Drops::kWholeImage}),
    on_even_bins({"iem", "integral extraction", make_iem, kOnlyIfGiven, kTypicalDecay, 1}),
    on_even_bins({"cmm", "centre of mass", make_cmm, kOptional, kTypicalDecay, 1}),
    kPhasor,
    Method{.name = "bcmm",
           .title = "bi-exponential moments",
           .make = make_bcmm,
           .needs = kTypicalDecay,
           .fewest_values = 6},
    fit({"unmix", "linear unmixing", make_unmixer, kUnused, Method::Needs::kMeasuredPatterns}, Drops::kNothing),
};

}  // namespace

std::span<const Method> all_methods() { return kMethods; }

std::vector<std::string_view> method_names() {
  std::vector<std::string_view> names;
  for (const Method& method : kMethods) {
    if (method.network != kGivesStart) names.push_back(method.name);
  }
  return names;
}

const Method& phasor_method() { return kPhasor; }

const Method& solved_network_method() { return kSolvedNetwork; }

void require_suited(const Method& method, const Instrument& instrument) {
  if (can_serve(method, instrument)) return;
  std::vector<std::string_view> names = method_names();
  std::erase_if(names, [&](std::string_view name) { return !can_serve(find_method(name), instrument); });
  bad_call("{} cannot serve {}; these methods can: {}", method.name, instrument.axis.gates->in_words(),
           fmt::join(names, ", "));
}

bool is_tail_method(const Request& request) {
  const Method::Irf irf = method_of(request).irf;
  return irf == kUnused || (irf == kOnlyIfGiven && !request.instrument.irf && !request.instrument.calibration);
}

const Method& find_method(std::string_view name) {
  const auto* method = std::ranges::find(kMethods, name, &Method::name);
  if (method == kMethods.end()) bad_call("there is no method {:?}", name);
  return *method;
}

const Method& method_of(const Request& request) {
  const MethodSettings& settings = request.method;
  if (const auto names = method_names(); !settings.model && std::ranges::count(names, settings.name) == 0)
    bad_call("--method is {:?}, but must be one of {}", settings.name, fmt::join(names, ", "));
  const Method& method =
      settings.name == kSolvedNetwork.name && !settings.model ? kSolvedNetwork : find_method(settings.name);
  if (method.needs == Method::Needs::kMeasuredPatterns && settings.patterns.empty())
    bad_call("{} needs a recording of each pure species: give --patterns FILE,FILE", method.name);
  return method;
}

}  // namespace annflim
