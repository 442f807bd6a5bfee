#include "deploy/study/analysis.h"

#include <numeric>
#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/cameras/pixel_delays.h"
#include "deploy/calibrate/decay_shape.h"
#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/irf_estimate.h"
#include "deploy/calibrate/irf_source.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/pixels/brightness.h"
#include "deploy/fit/linearised_fit.h"
#include "deploy/report/checks/checks.h"
#include "deploy/report/result_record.h"
#include "deploy/study/reference_decays.h"

namespace annflim {
Analysis::Analysis(Request request, Resources& resources, const Input& input, Log& log, const Context& context)
    : request_(std::move(request)),
      resources_(resources),
      method_(&method_of(request_)),
      model_(resources.model_of(request_)),
      stored_(context.calibration ? std::nullopt : stored_calibration(request_, context.channel_name, resources)),
      source_(open_channel(input, request_, context, stored_, log)),
      decay_(context.decay),
      keeps_model_(context.keeps_model),
      surveyed_frames_(source_.frames().size()) {
  const size_t image_frames = context.frames_per_image > 0 ? context.frames_per_image : request_.data.frames_per_image;
  image_fraction_ = image_frames > 0 ? static_cast<double>(image_frames) / static_cast<double>(surveyed_frames_) : 1;
  Instrument instrument = resolve_calibration(context, log);
  require_suited(*method_, instrument);
  instrument.tail_lead_ns = 0;
  // Least squares is there to be compared with the others, so its tau_mean must mean the same as theirs.
  if (method_->irf == Method::Irf::kUnused && method_->fits_components() && !request_.instrument.window_ns &&
      !instrument.axis.gates) {
    const double lead_ns = instrument.tail_start_ns() - find_rise_ns(instrument, decay()).value_or(INFINITY);
    if (lead_ns > instrument.axis.bin_width_ns / 8) instrument.tail_lead_ns = lead_ns;
  }
  if (instrument.tail_start_bin > 0 && !method_->models_blank && method_->network == Method::Network::kNone)
    bad_call(
        "the pulse comes so late that the decay runs over the end of the period, which {} cannot follow in a tail fit; "
        "give --irf auto in place of --tail",
        method_->name);
  if (method_->needs == Method::Needs::kMeasuredPatterns) {
    // A pattern holds its own rise, so no IRF is needed to use it.
    if (std::exchange(instrument.tail_start_bin, 0) > 0) instrument.excluded.erase(instrument.excluded.begin());
    if (!request_.instrument.window_ns) instrument.window.begin = 0;
    patterns_ = measure_patterns(request_, source_, instrument, resources, log);
  }
  blank_ = measure_blank(request_, source_, instrument, threads(), log);
  request_.data.dead_time_ns = source_.dead_time_ns().value_or(0);
  request_.data.camera.measured = source_.camera();
  pair_ = polarised_pair(request_, source_, instrument);
  surveyed_pulses_ = source_.info().pulses_per_pixel.value_or(INFINITY);
  survey(instrument, log);
  donor_ = find_donor(request_, context, calibration_, resources, log);
  workload_ = workload_of(context);
  plan_ = plan_for(instrument, 1, log);
  require_pictures(picture_subject());
  resolve_phasors(log);
}

std::span<const double> Analysis::decay() {
  if (decay_.empty()) {
    field_ = source_.field_decays(threads(), method_->network != Method::Network::kNone || method_->name == "auto");
    decay_ = field_.sum();
  }
  return decay_;
}

Instrument Analysis::resolve_calibration(const Context& context, Log& log) {
  const Recording recording = source_.recording();
  const bool is_tail = is_tail_method(request_);
  decay();
  if (const uint32_t factor = field_.parts.empty() ? 1 : common_factor(field_); factor > 1) {
    log.diagnose("counts_divided", factor);
    source_.divide_counts(factor);
    decay_.clear();
  }
  // A live recording may start with its shutter closed.
  if (context.later_inputs == 0 && !recording.axis.gates) {
    require_decay(decay(), recording.name, [&] {
      const GreyImage photons = field_.parts.empty() ? GreyImage() : source_.sum_photons();
      std::vector<double> rows(photons.height);
      for (size_t pixel = 0; pixel < photons.values.size(); ++pixel)
        rows[pixel / photons.width] += photons.values[pixel];
      return rows;
    });
  }
  const bool is_its_own = !context.calibration && !stored_;
  if (context.calibration) {
    calibration_ = *context.calibration;
  } else if (stored_) {
    if (const auto& path = request_.instrument.calibration)
      log.note("the calibration is that of {}, made from {}", to_utf8(*path), stored_->made_from);
    calibration_ = reuse_calibration(*stored_, recording, request_, decay());
  } else {
    calibration_ = calibrate({recording, decay(), request_, is_tail, context.window, &threads()});
  }
  if (is_tail) require_suited(*method_, calibration_.instrument);
  if (is_tail) calibration_ = as_tail_fit(std::move(calibration_));
  const bool has_own_delays = follow_pixel_delays(context, log);
  calibration_.name = context.channel_name;
  if (!context.calibration || !calibration_.sample_photons) {
    decay();
    const std::optional<double> own =
        field_.parts.empty() ? std::nullopt : sample_photons(field_, source_.info(), request_.pixels);
    // A stored calibration decides for all files that are like its own.
    if (!calibration_.sample_photons || 4 * own.value_or(INFINITY) < calibration_.sample_photons)
      calibration_.sample_photons = own;
  }
  log.add(method_->needs == Method::Needs::kMeasuredPatterns ? warnings_among(calibration_.diagnostics)
                                                             : calibration_.diagnostics);
  if (has_own_delays) {
    if (!stored_) return calibration_.instrument;
  } else if (calibration_.instrument.shift_map) {
    if (!context.decay.empty())
      bad_call("the IRF's shift map is of the whole image, so that must be in one piece (--no-shift-map)");
    follow_drift_of_parts(calibration_.instrument, log);
    source_.align(calibration_.instrument);
    decay_.clear();
  } else if (const std::optional<Calibration> aligned = follow_field(log)) {
    return instrument_of_file({*aligned, recording, decay(), request_}, log);
  } else if (is_its_own) {
    return calibration_.instrument;
  }
  return instrument_of_file({calibration_, recording, decay(), request_}, log);
}

bool Analysis::follow_pixel_delays(const Context& context, Log& log) {
  decay();
  Instrument instrument = calibration_.instrument;
  if (instrument.shift_map || !request_.instrument.maps_shift || !instrument.axis.is_even() || field_.parts.empty() ||
      source_.lists_photons() || request_.data.rebin > 1 || source_.info().bins != instrument.axis.bins)
    return false;
  instrument.shift_map = measure_pixel_delays(source_.cube(source_.planes().size() / 2), decay(), DelaysOf::kSample);
  if (!instrument.shift_map) return false;
  log.diagnose("pixel_delays", 1e3 * instrument.shift_map->rms_ns(), "the sample's edges");
  if (!instrument.irf) instrument.window.begin = 0;
  source_.align(instrument);
  decay_.clear();
  if (!stored_) {
    // What was made of the sum before was made of a blur.
    const std::optional<double> sample_photons = calibration_.sample_photons;
    calibration_ =
        calibrate({source_.recording(), decay(), request_, is_tail_method(request_), context.window, &threads()});
    if (is_tail_method(request_)) calibration_ = as_tail_fit(std::move(calibration_));
    calibration_.sample_photons = sample_photons;
  }
  calibration_.instrument.shift_map = instrument.shift_map;
  return true;
}

double Analysis::pile_up_per_photon(const Instrument& instrument, double fraction) const {
  // A photon keeps out the later ones of its own pulse, which are half of them, and those of the pulses after it.
  if (const auto dead_ns = source_.dead_time_ns())
    return std::max(*dead_ns / instrument.period_ns.value_or(INFINITY), 0.5) / (fraction * surveyed_pulses_);
  const double trials =
      source_.camera() ? source_.camera()->binary_frames * fraction * static_cast<double>(surveyed_frames_) : 0;
  if (trials == 0) return 0;
  // n photons in N one-bit frames have the variance n (1 + n / 2 N). Each gate counts as it does for the lifetime.
  const PooledFit fit = fit_pooled(instrument, decay_, widest_bounds(instrument, 1));
  if (!fit.succeeded()) return 0;
  std::vector<double> variances = LinearisedFit(instrument, fit).influence(Quantity::kTauMean);
  std::ranges::transform(variances, fit.expected, variances.begin(),
                         [](double influence, double count) { return influence * influence * count; });
  return dot(variances, fit.expected) / std::reduce(variances.begin(), variances.end()) / fit.photons() / (2 * trials);
}

bool Analysis::follow_drift_of_parts(Instrument instrument, Log& log) {
  if (request_.instrument.shift_ns || calibration_.is_shift_given || source_.info().bins != instrument.axis.bins)
    return false;
  SpectrumOptions options = spectrum_options(request_.ranges);
  options.with_scatter |= calibration_.has_scatter;
  Log first;
  if (!source_.follow_drift_of_parts(instrument, options, threads(), first)) return false;
  Log second;
  if (instrument.irf_is_estimated) {
    // The estimate held the drift as a width, and so has shown too little of it.
    decay_.clear();
    instrument.irf = estimate_irf(instrument, decay(), &threads());
    instrument.shift_ns = 0;
    source_.follow_drift_of_parts(instrument, options, threads(), second);
  }
  log.add(second.all().empty() ? first.all() : second.all());
  decay_.clear();
  decay();
  return true;
}

std::optional<Calibration> Analysis::follow_field(Log& log) {
  decay();
  const bool is_same_timing =
      !timing_difference(source_.recording(), calibration_.instrument.axis, calibration_.instrument.sync_period_ns());
  if (!calibration_.instrument.irf || calibration_.instrument.axis.gates || field_.parts.empty() || !is_same_timing)
    return std::nullopt;
  const bool has_drifted = follow_drift_of_parts(calibration_.instrument, log);
  auto map = fit_field_shift(calibration_.instrument, field_, request_.instrument.maps_shift, log);
  const int alignments = (map ? 1 : 0) + (has_drifted ? 1 : 0);
  if (alignments == 0) return std::nullopt;
  Calibration aligned = calibration_;
  Instrument& instrument = aligned.instrument;
  instrument.shift_map = std::move(map);
  instrument.broadening_ns2 = 0;
  source_.align(instrument);
  // The counts of files that were moved are as smooth as a map of zeros would make them.
  if (!instrument.shift_map) instrument.shift_map = std::make_shared<ShiftMap>(ShiftMap{.shift_ns = {0}});
  decay_.clear();
  if (instrument.irf_is_estimated) {
    instrument.irf = estimate_irf(instrument, decay(), &threads());
    instrument.shift_ns = 0;
  } else {
    // Aligning blurs the counts by a fraction of a stored bin.
    instrument.irf = broadened(
        instrument.irf.value_or(Irf()),
        alignments * std::pow(instrument.axis.bin_width_ns / static_cast<double>(request_.data.rebin), 2) / 4);
  }
  return aligned;
}

void Analysis::measure_phasors(Log& log) {
  const Plan other =
      method_->gives_phasor ? Plan{} : plan_phasor(request_, plan_, typical_decay(plan_.instrument, true));
  phasors_ = annflim::measure_phasors(source_, method_->gives_phasor ? plan_ : other, decay(), threads(), log);
}

void Analysis::resolve_phasors(Log& log) {
  phasors_ = {};
  if (request_.pixels.labels.uses_phasor() || (request_.pictures.has_phasor() && !method_->gives_phasor))
    measure_phasors(log);
}

const ImagePhasors& Analysis::phasors() {
  if (Log repeated; !phasors_.maps) measure_phasors(repeated);
  return phasors_;
}

Workload Analysis::workload_of(const Context& context) {
  const size_t frames_per_image = request_.data.frames_per_image;
  const size_t images = source_.planes().size() *
                        (frames_per_image > 0 ? std::max<size_t>(source_.frames().size() / frames_per_image, 1) : 1);
  const size_t pixels = request_.pixels.pool ? 1 : source_.info().pixels();
  const double inputs =
      static_cast<double>(context.calibration ? context.calibration->files : 1) + context.later_inputs;
  return {static_cast<double>(pixels * images) * inputs, threads().threads(), source_.lists_photons(),
          request_.pixels.bins_adaptively};
}

Plan Analysis::plan_for(const Instrument& instrument, double fraction, Log& log) const {
  // That square is worth about as much as the widest adaptive sum.
  const size_t radius = request_.pixels.bins_adaptively ? guide::kReachPx - 2 : request_.pixels.bin_radius;
  const auto side = [&](size_t size) { return std::min(2 * radius + 1, size); };
  size_t summed = side(source_.info().height) * side(source_.info().width);
  if (request_.pixels.pool) {
    summed = 1;
    for (size_t plane = 0; request_.method.blank && plane < source_.planes().size(); ++plane)
      summed =
          std::max<size_t>(summed, source_.info().pixels() - std::ranges::count(source_.labels(plane).outside(), 1));
  }
  std::optional<TypicalDecay> typical = typical_;
  if (typical) typical->dark_counts *= fraction;
  const bool selects_components =
      whole_fit_ &&
      pooled_model(request_, *method_, instrument, model_.get(), calibration_.components).rules.drops_unsupported &&
      (method_->drops != Method::Drops::kNothing || request_.ranges.chooses_components);
  const Model* network = solved_                                                ? solved_.get()
                         : method_->network == Method::Network::kGivesEstimates ? model_.get()
                                                                                : nullptr;
  const bool has_bright_pixels = network != nullptr && !keeps_model_ && !request_.pixels.bins_adaptively &&
                                 brightness().brightest.value_or(INFINITY) * static_cast<double>(summed) *
                                         std::max(fraction, image_fraction_) / image_fraction_ >=
                                     bright_photons_of(*network);
  std::optional<PolarisedPair> pair = pair_;
  if (pair) pair->pedestal *= fraction;
  return make_plan(
      {request_, *method_, instrument, blank_.times(fraction), model_, calibration_.components,
       typical ? &*typical : nullptr, donor_, selects_components ? &*whole_fit_ : nullptr, static_cast<double>(summed),
       patterns_, workload_, solved_, has_bright_pixels, scatter_, pile_up_per_photon(instrument, fraction),
       source_.camera() ? source_.camera()->excess_noise : 1, pair},
      log);
}

const Plan& Analysis::plan_of(size_t frames) const {
  if (frames == surveyed_frames_ ||
      !(plan_.preparation.has_blank() || plan_.pile_up_per_photon > 0 || !plan_.blank.is_empty()))
    return plan_;
  if (Log repeated; !plans_of_frames_.contains(frames)) {
    // A live total has another number each time.
    if (plans_of_frames_.size() > 1) plans_of_frames_.clear();
    plans_of_frames_[frames] =
        plan_for(plan_.instrument, static_cast<double>(frames) / static_cast<double>(surveyed_frames_), repeated);
  }
  return plans_of_frames_.at(frames);
}

Result Analysis::fit(const PlaneSink& sink, const Progress& progress, std::optional<IndexRange> frames) {
  if (request_.pixels.bins_adaptively && !request_.pixels.pool && !neighbours_)
    neighbours_ = std::make_unique<NeighbourImages>(decay());
  const IndexRange chosen = frames.value_or(source_.frames());
  Result result = fit_planes(source_, chosen, plan_of(chosen.size()), neighbours_.get(), threads(), sink, progress);
  if (!std::exchange(follows_inputs_, false) || !has_outgrown_network(result)) return result;

  decay_ = result.decay;
  fit_whole_decay(plan_.instrument);
  solve_network(plan_.instrument);
  Log repeated;
  plan_ = plan_for(plan_.instrument, 1, repeated);
  plans_of_frames_.clear();
  if (neighbours_) neighbours_ = std::make_unique<NeighbourImages>(decay());
  return fit(sink, progress, frames);
}

Summary Analysis::summarise(const Result& result) const {
  Summary summary = annflim::summarise(plan_, result);
  summary.input = source_.name();
  summary.channel_name = calibration_.name;
  summary.channel = source_.channel();
  summary.detector = source_.choice().detector;
  summary.drift_ns = plan_.instrument.shift_ns - calibration_.instrument.shift_ns;
  return summary;
}

Summary Analysis::review(const Result& result, Log& log) const {
  Summary summary = summarise(result);
  annflim::review(request_, source_.info(), decay_, plan_, result, summary, log);
  return summary;
}

void Analysis::replace_input(const Input& input) {
  Log repeated;
  const uint32_t counts_per_photon = source_.counts_per_photon();
  source_ = Source(input, request_, source_.choice(), repeated, source_.all_labels());
  source_.divide_counts(counts_per_photon);
  source_.align(plan_.instrument);
  follows_inputs_ = true;
  if (neighbours_) neighbours_ = std::make_unique<NeighbourImages>(source_.pooled_decay(threads()));
  if (request_.pixels.labels.uses_phasor()) {
    LabelSources anew = source_.all_labels()->sources();
    anew.mask_of_plane = anew.regions_of_plane = {};
    source_.relabel(std::move(anew));
  }
  resolve_phasors(repeated);
}

Attributes Analysis::record(const Summary& summary, const Log& log) const {
  return record_of(request_, source_, plan_, summary, log);
}

MeasuredDecay Analysis::pooled_decay() {
  const std::span<const double> counts = decay();
  return {plan_.instrument, {counts.begin(), counts.end()}, blank_of_all_pixels()};
}

}  // namespace annflim
