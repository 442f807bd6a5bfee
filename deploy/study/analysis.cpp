#include "deploy/study/analysis.h"

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/calibration_file.h"
#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/engine/phasor_readings.h"
#include "deploy/report/cautions.h"
#include "deploy/report/count_cautions.h"
#include "deploy/report/estimate_cautions.h"
#include "deploy/report/misfit.h"
#include "deploy/report/result_record.h"
#include "deploy/study/donor.h"
#include "deploy/study/reference_decays.h"

namespace annflim {
namespace {

std::optional<Calibration> stored_calibration(const Request& request, const Context& context) {
  if (!request.instrument.calibration || context.calibration) return std::nullopt;
  return load_calibration(*request.instrument.calibration, context.channel_name, request.data);
}

/// Two exponentials take a long third one for background, and subtracting that would move every phasor outward.
TypicalDecay with_background_of_three(TypicalDecay typical, const Instrument& instrument, std::span<const double> decay,
                                      const FieldDecays& field, const Request& request) {
  constexpr double kHarmlessBackground = 0.003;
  if (typical.decay.background < kHarmlessBackground || instrument.window.size() < 16) return typical;
  Ranges bounds = widest_bounds(instrument, kMaxComponents);
  bounds.background = request.ranges.given[Quantity::kBackground].value_or(Interval{0, 1});
  const SupportedFit three = fit_supported(instrument.summing(static_cast<double>(field.pixels)), decay, bounds);
  if (!three.fit.succeeded() || three.supported < kMaxComponents) return typical;
  typical.fitted_background =
      std::max(typical.fitted_background + three.fit.decay.background - typical.decay.background, 0.0);
  typical.background_sigma = bounds.background.fixed() ? 0 : three.fit.sigma(Quantity::kBackground);
  return typical;
}

void add_errors_against(const std::filesystem::path& path, const Result& result, Summary& summary) {
  if (result.stack) bad_call("--truth is of one image; choose a plane with --plane");
  const Maps truth = ResultReader(path).read();
  if (truth.height() != result.maps.height() || truth.width() != result.maps.width()) {
    bad_data("--truth has {} x {} pixels, but the result has {} x {}", truth.height(), truth.width(),
             result.maps.height(), result.maps.width());
  }
  add_errors(result.maps, truth, summary);
}

}  // namespace

Analysis::Analysis(Request request, Resources& resources, const Input& input, Log& log, const Context& context)
    : request_(std::move(request)),
      resources_(resources),
      method_(method_of(request_)),
      model_(resources.model_of(request_)),
      stored_(stored_calibration(request_, context)),
      source_(open(input, context, log)),
      decay_(context.decay) {
  log.add(request_.defaults, {});
  Instrument instrument = settle_calibration(context, log);
  instrument.blank = measure_blank(request_, source_, instrument, threads(), log);
  if (method_.needs == Method::Needs::kMeasuredPatterns) {
    // A pattern holds its own rise, so no IRF is needed to use it.
    if (!request_.instrument.window_ns) instrument.window.begin = 0;
    patterns_ = measure_patterns(request_, source_, instrument, resources, log);
  }
  survey(instrument, log);
  donor_ = find_donor(request_, context, calibration_, resources, log);
  workload_ = workload_of(context);
  plan_ = plan_for(instrument, log);
  require_pictures(picture_subject());
  settle_phasors(log);
}

Source Analysis::open(const Input& input, const Context& context, Log& log) const {
  if (context.channel) return {input, request_, *context.channel, log};
  if (context.calibration) return {input, request_, context.calibration->channel, log};
  const bool names_channel =
      request_.data.detector || (request_.data.channel && !Detectors::of(*input.file).are_planes_channels());
  if (!stored_ || names_channel || !stored_->channel.identifies_detector())
    return open_source(input, request_, model_ ? &model_->instrument : nullptr, log);
  ChannelChoice choice = stored_->channel;
  // An earlier release's result has only the channel's place.
  if (const Detectors own = Detectors::of(*input.file); own.are_numbered && !choice.among.are_numbered)
    choice = {own.first + choice.channel(), own, false, choice.origin};
  choice.is_given = false;
  log.note("{}: detector {}, the calibration's (--channel)", input.name, choice.detector);
  return {input, request_, choice, log};
}

std::span<const double> Analysis::decay() {
  if (decay_.empty()) {
    field_ = source_.field_decays(threads(), method_.network != Method::Network::kNone);
    decay_ = field_.sum();
  }
  return decay_;
}

Instrument Analysis::settle_calibration(const Context& context, Log& log) {
  const Recording recording = source_.recording();
  const bool is_tail_method = method_.irf == Method::Irf::kUnused;
  const bool is_its_own = !context.calibration && !stored_ && !model_;
  if (context.calibration) {
    calibration_ = *context.calibration;
  } else if (stored_) {
    log.note("the calibration is that of {}, made from {}", to_utf8(request_.instrument.calibration.value_or("")),
             stored_->made_from);
    calibration_ = reuse_calibration(*stored_, recording, request_, model_.get());
    calibration_.channel = source_.choice();
  } else if (model_) {
    calibration_ = calibration_of(*model_, recording, request_, request_.instrument.irf ? decay() : decay_);
  } else {
    calibration_ = calibrate({recording, decay(), request_, is_tail_method, context.window});
  }
  if (is_tail_method) calibration_ = as_tail_fit(std::move(calibration_));
  calibration_.name = context.channel_name;
  log.add(method_.needs == Method::Needs::kMeasuredPatterns ? std::vector<std::string>() : calibration_.notes,
          calibration_.warnings);
  if (calibration_.instrument.shift_map) {
    if (!context.decay.empty())
      bad_call("the IRF's shift map is of the whole image, so that must be in one piece (--no-shift-map)");
    source_.align(calibration_.instrument);
    decay_.clear();
    field_ = {};
  } else if (is_its_own) {
    return calibration_.instrument;
  }
  const bool needs_decay = drift_needs_decay(calibration_, request_, model_.get());
  return instrument_of_file({calibration_, recording, needs_decay ? decay() : decay_, request_, model_.get()}, log);
}

void Analysis::survey(const Instrument& instrument, Log& log) {
  const bool has_blank = !instrument.blank.counts.empty();
  if (has_blank) {
    const std::span<const double> sum = decay();
    require_brighter_than_blank(instrument, sum, field_.pixels, log);
  }
  if (instrument.irf && !field_.parts.empty()) check_field(instrument, field_, log);
  const Instrument summed = instrument.summing(static_cast<double>(field_.pixels));
  const PooledModel pooled = pooled_model(request_, method_, instrument, model_.get(), calibration_.components);
  if (pooled.rules.drops_unsupported &&
      (method_.drops != Method::Drops::kNothing || request_.ranges.chooses_components))
    support_ = fit_supported(summed, decay(), pooled.bounds, pooled.rules);

  if (method_.needs == Method::Needs::kTypicalDecay || (!method_.models_extras && !instrument.excluded.empty()))
    typical_ = method_.gives_phasor
                   ? with_background_of_three(typical_decay(instrument), instrument, decay_, field_, request_)
                   : typical_decay(instrument);
}

TypicalDecay Analysis::typical_decay(const Instrument& instrument) {
  const std::span<const double> whole = decay();
  const auto sum_fitted_pixels = [&] {
    std::vector<double> sum(source_.info().bins);
    // Adaptive binning fits nearly every pixel that has a photon.
    const PixelSettings pixels = request_.pixels.bins_adaptively ? PixelSettings{.min_photons = 0} : request_.pixels;
    for (size_t plane = 0; plane < source_.planes().size(); ++plane) {
      const KeptPixels kept =
          keep_pixels(source_.cube(plane), instrument.window, pixels, source_.labels(plane), threads());
      std::ranges::transform(sum, kept.decay, sum.begin(), std::plus());
    }
    return sum;
  };
  return fit_typical_decay(instrument.summing(static_cast<double>(field_.pixels)), whole,
                           request_.ranges.given[Quantity::kBackground].value_or(Interval{0, 1}),
                           instrument.blank.counts.empty() ? std::function(sum_fitted_pixels) : nullptr);
}

void Analysis::measure_phasors(Log& log) {
  if (!typical_) typical_ = typical_decay(plan_.instrument);
  const Plan other = method_.gives_phasor
                         ? Plan{}
                         : plan_phasor(request_, plan_,
                                       with_background_of_three(*typical_, plan_.instrument, decay_, field_, request_));
  phasors_ = annflim::measure_phasors(source_, method_.gives_phasor ? plan_ : other, decay(), threads(), log);
}

void Analysis::settle_phasors(Log& log) {
  phasors_ = {};
  if (request_.pixels.labels.uses_phasor() || (request_.pictures.has_phasor() && !method_.gives_phasor))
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

Plan Analysis::plan_for(const Instrument& instrument, Log& log) const {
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
  return make_plan({request_, method_, instrument, model_, calibration_.components, typical_ ? &*typical_ : nullptr,
                    donor_, support_ ? &*support_ : nullptr, static_cast<double>(summed), patterns_, workload_},
                   log);
}

Result Analysis::fit(const PlaneSink& sink, const Progress& progress, std::optional<IndexRange> frames) {
  if (request_.pixels.bins_adaptively && !request_.pixels.pool && !neighbours_)
    neighbours_ = std::make_unique<NeighbourImages>(decay());
  if (!frames || !request_.method.blank)
    return fit_planes(source_, frames.value_or(source_.frames()), plan_, neighbours_.get(), threads(), sink, progress);
  // Fewer frames hold less of the blank.
  const double share = static_cast<double>(frames->size()) / static_cast<double>(source_.frames().size());
  Log repeated;
  return fit_planes(source_, *frames, plan_for(plan_.instrument.summing(share), repeated), neighbours_.get(), threads(),
                    sink, progress);
}

Summary Analysis::summarise(const Result& result) const {
  Summary summary = annflim::summarise(plan_, result);
  summary.input = source_.name();
  summary.channel_name = calibration_.name;
  summary.channel = source_.channel();
  summary.detector = source_.choice().detector;
  const bool is_since_training = has_irf_of(model_.get(), calibration_, request_);
  summary.drift_ns =
      plan_.instrument.shift_ns - (is_since_training ? model_->instrument : calibration_.instrument).shift_ns;
  return summary;
}

Summary Analysis::review(const Result& result, Log& log) const {
  Summary summary = summarise(result);
  if (request_.truth) add_errors_against(*request_.truth, result, summary);
  caution_on_threshold(result.maps, request_.pixels, log);
  caution_on_photons(plan_, summary, log);
  caution_on_pile_up(source_.info(), request_, result, log);
  caution_on_counts(plan_.instrument, request_, result.pooled_pixels > 0 ? result.decay : decay_, summary, log);
  caution_on_readings(plan_, result, log);
  if (patterns_) {
    caution_on_patterns(plan_, result, log);
  } else {
    caution_on_period(plan_, request_, result, log);
    caution_on_misfit(plan_, result, log);
    caution_on_estimates(plan_, result, summary, log);
  }
  summary.warnings = log.warnings();
  return summary;
}

void Analysis::replace_input(const Input& input) {
  Log repeated;
  source_ = Source(input, request_, source_.choice(), repeated, source_.all_labels());
  source_.align(plan_.instrument);
  if (neighbours_) neighbours_ = std::make_unique<NeighbourImages>(source_.pooled_decay(threads()));
  if (request_.pixels.labels.uses_phasor()) {
    LabelSources anew = source_.all_labels()->sources();
    anew.mask_of_plane = anew.regions_of_plane = {};
    source_.relabel(std::move(anew));
  }
  settle_phasors(repeated);
}

Attributes Analysis::record(const Summary& summary, const Log& log) const {
  return record_of(request_, source_, calibration_, plan_, summary, log);
}

MeasuredDecay Analysis::pooled_decay() {
  const std::span<const double> counts = decay();
  return {plan_.instrument.summing(static_cast<double>(field_.pixels)), {counts.begin(), counts.end()}};
}

}  // namespace annflim
