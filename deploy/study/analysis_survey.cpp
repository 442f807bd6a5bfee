#include <cmath>
#include <ranges>

#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/pixels/brightness.h"
#include "deploy/study/analysis.h"
#include "deploy/study/reference_decays.h"

// The part of Analysis that looks at the whole image, and chooses what the request leaves open.
namespace annflim {

void Analysis::survey(Instrument& instrument, Log& log) {
  if (request_.method.blank) require_brighter_than_blank(blank_, in_window(decay(), instrument), field_.pixels, log);
  const bool runs_model = model_ && method_->network != Method::Network::kNone;
  if (runs_model || method_->drops != Method::Drops::kNothing || request_.ranges.chooses_components) {
    fit_whole_decay(instrument);
    allow_for_scatter(instrument, log);
  }
  if (runs_model && !keeps_model_) replace_model_beyond_training(instrument, log);
  if (method_->name == "auto" && whole_fit_) method_ = &best_method(request_, instrument, *whole_fit_, brightness());
  choose_binning(log);
  if (method_->is_solved_network()) solve_network(instrument);

  const bool is_prepared = !method_->models_blank && (!instrument.excluded.empty() || !blank_.is_empty());
  if (method_->needs == Method::Needs::kTypicalDecay || is_prepared)
    typical_ = typical_decay(instrument, method_->gives_phasor);
}

void Analysis::fit_whole_decay(const Instrument& instrument) {
  PooledModel pooled = pooled_model(request_, *method_, instrument, model_.get(), calibration_.components);
  pooled.allow_scatter(scatter_);
  whole_fit_ = fit_supported(instrument, decay(), pooled.bounds, pooled.rules, blank_of_all_pixels());
}

void Analysis::allow_for_scatter(Instrument& instrument, Log& log) {
  // An estimated IRF has taken up any.
  if (!whole_fit_) return;
  const PooledFit& fit = whole_fit_->fit;
  const double tau1_ns = fit.decay.tau_ns[0];
  if (!fit.succeeded() || fit.bounds.scatter.high > 0 || request_.ranges.given[Quantity::kScatter] || !instrument.irf ||
      instrument.irf_is_estimated || !blank_.is_empty() || instrument.axis.gates || !shows_rise(instrument, decay()))
    return;
  double shortest_ns = std::max(tau1_ns / 2, instrument.irf->fwhm_ns());
  // A range that was given, or trained for, says that such short lifetimes are real.
  if (const auto range = model_ ? model_->ranges.tau_ns[0] : request_.ranges.given[Quantity::kTau1])
    shortest_ns = std::min(shortest_ns, range->low);
  if (method_->models_blank || method_->network != Method::Network::kNone)
    scatter_ = find_scatter(instrument, decay(), shortest_ns);
  if (scatter_ == 0) return;
  log.diagnose("scattered_light", 100 * scatter_);
  if (instrument.shift_sigma_ns > 0) {
    const ShiftFit shift = fit_first_shift(instrument, decay(), {.with_scatter = true});
    instrument.shift_ns = shift.shift_ns;
    instrument.shift_sigma_ns = shift.sigma_ns;
  }
  fit_whole_decay(instrument);
}

void Analysis::replace_model_beyond_training(const Instrument& instrument, Log& log) {
  if (!whole_fit_) return;
  const double tau_mean_ns = whole_fit_->fit.value(Quantity::kTauMean);
  std::string reason = why_beyond(*model_, instrument, *whole_fit_, brightness());
  // A network of one lifetime gives a mixture about its tau_intensity.
  if (reason.empty() && model_->ranges.components == 1 && most_components(instrument) > 1) {
    const SupportedFit two =
        fit_supported(instrument, decay(), widest_bounds(instrument, 2), {}, blank_of_all_pixels());
    if (two.supported > 1 && tau_mean_ns > (1 + threshold::kSuspectedError) * two.fit.value(Quantity::kTauMean))
      reason = "it has one lifetime, and the pooled decay has two";
  }
  if (reason.empty()) return;
  log.diagnose("model_replaced", reason);
  // What it held fixed was known, and not learnt.
  for (const Quantity quantity : model_->ranges.parameters()) {
    if (const Interval range = model_->ranges.of(quantity); range.fixed() && quantity < Quantity::kBackground)
      request_.ranges.given[quantity] = range;
  }
  calibration_.components = model_->ranges.components > 2 ? std::optional(model_->ranges.components) : std::nullopt;
  request_.method.outputs.clear();
  method_ = &find_method(method_->network == Method::Network::kGivesStart ? "mle" : "auto");
  model_.reset();
  fit_whole_decay(instrument);
}

void Analysis::choose_binning(Log& log) {
  PixelSettings& pixels = request_.pixels;
  const CubeInfo& image = source_.info();
  if (pixels.is_bin_given || pixels.pool || !calibration_.sample_photons || image.height == 1 || image.width == 1 ||
      field_.parts.empty())
    return;
  // The files of a batch must not be told apart by what each supports, or by how its method was chosen.
  const Method& asked = request_.method.name == "auto" ? solved_network_method() : method_of(request_);
  const bool is_always_fit =
      request_.method.name == "auto" && (request_.method.blank || !calibration_.instrument.excluded.empty());
  Ranges bounds{.components = request_.ranges.components_or(
                    calibration_.components.value_or(std::min(most_components(calibration_.instrument), 2)))};
  for (int k = 0; k < bounds.components; ++k)
    bounds.tau_ns[k] = request_.ranges.given[kLifetimes[k]].value_or(Interval{0, 1});
  const double photons = *calibration_.sample_photons * image_fraction_;
  if (photons >= photons_needed(is_always_fit ? *method_ : asked, bounds)) return;
  pixels.bins_adaptively = true;
  if (pixels.is_threshold_given) {
    pixels.min_raw_photons = pixels.min_photons;
    pixels.min_photons = std::min(pixels.min_photons, PixelSettings::kUsualMinPhotons);
  }
  log.diagnose("adaptive_binning", photons);
}

void Analysis::solve_network(const Instrument& instrument) {
  if (!whole_fit_ || !whole_fit_->fit.succeeded())
    bad_data("the window holds no decay to solve a network for (--window, --channel)");
  // Files that differ by less than a bin share a network, whose weights are then moved.
  Instrument shared = instrument;
  const double width_ns = instrument.axis.finest_ns();
  const double usual_ns = calibration_.instrument.shift_ns;
  shared.shift_ns = usual_ns + width_ns * std::round((instrument.shift_ns - usual_ns) / width_ns);
  shared.shift_sigma_ns = 0;
  solved_ = resources_.solved_network(shared, prior_for(request_.ranges, instrument, whole_fit_->fit, brightness()));
}

bool Analysis::has_outgrown_network(const Result& result) const {
  constexpr double kFactor = 1.4;
  if (!solved_ || !whole_fit_ || !result.pooled.succeeded() || result.pooled.photons() < threshold::kPhotonsForRanges)
    return false;
  const DecayParameters& before = whole_fit_->fit.decay;
  const DecayParameters& now = result.pooled.decay;
  if (now.components > before.components || now.background > solved_->ranges.background.high) return true;
  const auto is_known = [&](int k) {
    const double tau_ns = now.tau_ns[k];
    return now.fraction[k] * tau_ns < threshold::kPhotonsOfComponent * now.tau_mean_ns() ||
           std::any_of(
               before.tau_ns.begin(), before.tau_ns.begin() + before.components,
               [&](double known_ns) { return std::abs(std::log(tau_ns / known_ns)) < std::log(kFactor); });
  };
  return !std::ranges::all_of(std::views::iota(0, now.components), is_known);
}

PixelBrightness Analysis::brightness() const {
  PixelBrightness found{.pixels = field_.parts.empty() ? 0 : source_.info().pixels() * source_.planes().size()};
  if (field_.pixel_photons.empty() || !whole_fit_ || !whole_fit_->fit.succeeded()) return found;
  found.typical = image_fraction_ * photon_weighted_median(field_.pixel_photons);
  found.dim = image_fraction_ * calibration_.sample_photons.value_or(quantile(field_.pixel_photons, 1.0 / 3));
  // With room for those that are not among the sampled.
  found.brightest = 1.2 * image_fraction_ * std::ranges::max(field_.pixel_photons);
  found.background = image_fraction_ * whole_fit_->fit.decay.background * whole_fit_->fit.photons() /
                     static_cast<double>(field_.pixels);
  return found;
}

TypicalDecay Analysis::typical_decay(const Instrument& instrument, bool is_for_phasor) {
  const std::span<const double> whole = decay();
  const auto sum_fitted_pixels = [&] {
    std::vector<double> sum(source_.info().bins);
    // Adaptive binning fits nearly every photon.
    const PixelSettings pixels = request_.pixels.bins_adaptively ? PixelSettings{.min_photons = 0} : request_.pixels;
    for (size_t plane = 0; plane < source_.planes().size(); ++plane) {
      const KeptPixels kept =
          keep_pixels(source_.cube(plane), instrument.window, pixels, source_.labels(plane), threads());
      std::ranges::transform(sum, kept.decay, sum.begin(), std::plus());
    }
    return sum;
  };
  const std::optional<Interval> given = request_.ranges.given[Quantity::kBackground];
  const Interval background = given.value_or(Interval{0, 1});
  TypicalDecay typical = fit_typical_decay(instrument, whole, blank_of_all_pixels(), background, sum_fitted_pixels);
  if (is_for_phasor) typical = with_background_of_three(typical, instrument, whole, blank_of_all_pixels(), background);
  // The other methods fit each pixel's background.
  const bool is_closed_form =
      is_for_phasor || (method_->needs == Method::Needs::kTypicalDecay && method_->drops == Method::Drops::kNothing);
  if (is_closed_form && !instrument.axis.gates && !given && blank_.is_empty() && !request_.pixels.pool &&
      !field_.parts.empty())
    separate_dark_counts(typical, source_, field_, instrument, threads());
  return typical;
}

}  // namespace annflim
