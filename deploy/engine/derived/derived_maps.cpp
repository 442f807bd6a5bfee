#include "deploy/engine/derived/derived_maps.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/error.h"
#include "deploy/engine/derived/phasor_readings.h"
#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"

namespace annflim {
namespace {

using enum Quantity;

/// 1 - tau_mean / donor.
constexpr DerivedMap kFret{
    kFretEfficiency,
    [](const Request& request) { return request.method.maps_fret() && !request.method.follows_trajectory; },
    [](const Plan& plan) { return plan.estimator->outputs().front().has_sigma; },
    [](const Plan& plan, const BandWalk& /*walk*/, const Maps& maps, ThreadPool& /*pool*/) {
      const auto per_ns = static_cast<float>(1 / plan.donor.value_or(Donor()).mean_ns);
      const std::span<const float> sigma = maps.sigma(kTauMean);
      for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
        maps.view().set(kFretEfficiency, pixel, 1 - maps.value(kTauMean)[pixel] * per_ns,
                        sigma.empty() ? kNoValue : sigma[pixel] * per_ns);
      }
    },
    [](const Plan& plan, const Result& result) {
      const PooledFit& fit = result.pooled;
      const Donor donor = plan.donor.value_or(Donor());
      const double ratio = fit.value(kTauMean) / donor.pooled_ns;
      return ValueAndSigma{
          1 - ratio, fit.sigma(kTauMean) / donor.pooled_ns,
          std::hypot(result.budget[kTauMean].total(), ratio * donor.pooled_total_sigma_ns) / donor.pooled_ns};
    }};

constexpr DerivedMap kReducedDeviance{
    kDeviance, [](const Request& request) { return request.method.deviance; },
    [](const Plan& plan) {
      for (const Quantity quantity : plan.bounds.parameters()) {
        const bool is_known = std::ranges::count(plan.outputs, quantity, &Output::quantity) > 0 ||
                              (quantity >= kBackground && plan.bounds.of(quantity).fixed());
        if (!is_known)
          bad_call("--deviance needs {}, which {} does not estimate; fix it with its flag, or use --method mle",
                   name_of(quantity), plan.method->name);
      }
      return false;
    },
    [](const Plan& plan, const BandWalk& walk, const Maps& maps, ThreadPool& pool) {
      const Blank blank = plan.method->models_blank ? plan.blank.times(plan.summed_pixels) : Blank();
      walk([&](size_t first, CountsView counts) {
        add_deviance(plan.instrument, blank, plan.bounds, counts, maps.view().from(first), pool);
      });
    }};

template <Quantity kQuantity>
constexpr DerivedMap kReadOffPhasor{
    kQuantity, [](const Request& request) { return is_read_off_phasor(kQuantity, request.method); },
    [](const Plan& /*plan*/) { return true; },
    [](const Plan& plan, const BandWalk& /*walk*/, const Maps& maps, ThreadPool& pool) {
      read_off_phasor(kQuantity, plan, maps, pool);
    },
    [](const Plan& plan, const Result& fit) { return read_off_pooled_phasor(kQuantity, plan, fit); }};

/// The estimator sees only the sum of a polarised pair, so `fit_anisotropy` fills these later.
template <size_t kIndex>
constexpr DerivedMap kOfPolarisedPair{
    kOfAnisotropy[kIndex], [](const Request& request) { return request.instrument.polarised.has_value(); },
    [](const Plan& plan) {
      if (!plan.instrument.irf || std::ranges::count(plan.outputs, kTauMean, &Output::quantity) == 0)
        bad_call(
            "--polarised needs an IRF and a map of tau_mean, which {} does not have here; use --method mle, lsir or "
            "network",
            plan.method->name);
      return true;
    },
    [](const Plan& /*plan*/, const BandWalk& /*walk*/, const Maps& maps, ThreadPool& /*pool*/) {
      for (size_t pixel = 0; pixel < maps.pixels(); ++pixel)
        maps.view().set(kOfAnisotropy[kIndex], pixel, kNoValue, kNoValue);
    },
    [](const Plan& /*plan*/, const Result& fit) { return fit.anisotropy[kIndex]; }};

constexpr std::array kDerivedMaps{kOfPolarisedPair<0>,
                                  kOfPolarisedPair<1>,
                                  kOfPolarisedPair<2>,
                                  kReadOffPhasor<kShare1>,
                                  kReadOffPhasor<kShare2>,
                                  kReadOffPhasor<kShare3>,
                                  kReadOffPhasor<kFretEfficiency>,
                                  kFret,
                                  kReducedDeviance};

}  // namespace

std::span<const DerivedMap> derived_maps() { return kDerivedMaps; }

}  // namespace annflim
