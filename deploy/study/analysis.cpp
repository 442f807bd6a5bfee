#include "deploy/study/analysis.h"

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/drift.h"
#include "deploy/calibrate/pulse_checks.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/report/checks/checks.h"
#include "deploy/report/result_record.h"
#include "deploy/study/reference_decays.h"

namespace annflim {
Analysis::Analysis(Request request, Resources& resources, const Input& input, Log& log, const Context& context)
    : request_(std::move(request)),
      resources_(resources),
      method_(method_of(request_)),
      model_(resources.model_of(request_)),
      stored_(context.calibration ? std::nullopt : stored_calibration(request_, context.channel_name, resources)),
      source_(open_channel(input, request_, context, stored_, log)),
      decay_(context.decay) {
  log.add(request_.defaults);
  Instrument instrument = resolve_calibration(context, log);
  if (method_.needs == Method::Needs::kMeasuredPatterns) {
    // A pattern holds its own rise, so no IRF is needed to use it.
    if (!request_.instrument.window_ns) instrument.window.begin = 0;
    patterns_ = measure_patterns(request_, source_, instrument, resources, log);
  }
  blank_ = measure_blank(request_, source_, instrument, threads(), log);
  survey(instrument, log);
  donor_ = find_donor(request_, context, calibration_, resources, log);
  workload_ = workload_of(context);
  plan_ = plan_for(instrument, blank_, log);
  require_pictures(picture_subject());
  resolve_phasors(log);
}

std::span<const double> Analysis::decay() {
  if (decay_.empty()) {
    field_ = source_.field_decays(threads(), method_.network != Method::Network::kNone);
    decay_ = field_.sum();
  }
  return decay_;
}

Instrument Analysis::resolve_calibration(const Context& context, Log& log) {
  const Recording recording = source_.recording();
  const bool is_tail_method = method_.irf == Method::Irf::kUnused;
  const bool is_its_own = !context.calibration && !stored_;
  if (context.calibration) {
    calibration_ = *context.calibration;
  } else if (stored_) {
    if (const auto& path = request_.instrument.calibration)
      log.note("the calibration is that of {}, made from {}", to_utf8(*path), stored_->made_from);
    calibration_ = reuse_calibration(*stored_, recording, request_, request_.instrument.irf ? decay() : decay_);
  } else {
    calibration_ = calibrate({recording, decay(), request_, is_tail_method, context.window});
  }
  if (is_tail_method) calibration_ = as_tail_fit(std::move(calibration_));
  calibration_.name = context.channel_name;
  log.add(method_.needs == Method::Needs::kMeasuredPatterns ? warnings_among(calibration_.diagnostics)
                                                            : calibration_.diagnostics);
  if (calibration_.instrument.shift_map) {
    if (!context.decay.empty())
      bad_call("the IRF's shift map is of the whole image, so that must be in one piece (--no-shift-map)");
    source_.align(calibration_.instrument);
    decay_.clear();
    field_ = {};
  } else if (is_its_own) {
    return calibration_.instrument;
  }
  // A network is so fast that a pass for the checks alone would show.
  const Instrument& instrument = calibration_.instrument;
  const bool has_drift = !request_.instrument.shift_ns && (instrument.irf || instrument.rise_ns);
  const bool needs_decay = has_drift || method_.network == Method::Network::kNone;
  return instrument_of_file({calibration_, recording, needs_decay ? decay() : decay_, request_}, log);
}

void Analysis::survey(const Instrument& instrument, Log& log) {
  if (!blank_.is_empty()) {
    const std::span<const double> sum = in_window(decay(), instrument);
    require_brighter_than_blank(blank_, sum, field_.pixels, log);
  }
  if (instrument.irf && !field_.parts.empty()) check_field(instrument, field_, log);
  const PooledModel pooled = pooled_model(request_, method_, instrument, model_.get(), calibration_.components);
  if (pooled.rules.drops_unsupported &&
      (method_.drops != Method::Drops::kNothing || request_.ranges.chooses_components))
    support_ = fit_supported(instrument, decay(), pooled.bounds, pooled.rules, blank_of_all_pixels());
  const bool is_prepared = !method_.models_blank && (!instrument.excluded.empty() || !blank_.is_empty());
  if (method_.needs == Method::Needs::kTypicalDecay || is_prepared)
    typical_ = typical_decay(instrument, method_.gives_phasor);
}

TypicalDecay Analysis::typical_decay(const Instrument& instrument, bool is_for_phasor) {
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
  const Interval background = request_.ranges.given[Quantity::kBackground].value_or(Interval{0, 1});
  const TypicalDecay typical =
      fit_typical_decay(instrument, whole, blank_of_all_pixels(), background, sum_fitted_pixels);
  return is_for_phasor ? with_background_of_three(typical, instrument, whole, blank_of_all_pixels(), background)
                       : typical;
}

void Analysis::measure_phasors(Log& log) {
  const Plan other =
      method_.gives_phasor ? Plan{} : plan_phasor(request_, plan_, typical_decay(plan_.instrument, true));
  phasors_ = annflim::measure_phasors(source_, method_.gives_phasor ? plan_ : other, decay(), threads(), log);
}

void Analysis::resolve_phasors(Log& log) {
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

Plan Analysis::plan_for(const Instrument& instrument, const Blank& blank, Log& log) const {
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
  return make_plan(
      {request_, method_, instrument, blank, model_, calibration_.components, typical_ ? &*typical_ : nullptr, donor_,
       support_ ? &*support_ : nullptr, static_cast<double>(summed), patterns_, workload_},
      log);
}

Result Analysis::fit(const PlaneSink& sink, const Progress& progress, std::optional<IndexRange> frames) {
  if (request_.pixels.bins_adaptively && !request_.pixels.pool && !neighbours_)
    neighbours_ = std::make_unique<NeighbourImages>(decay());
  if (!frames || !request_.method.blank)
    return fit_planes(source_, frames.value_or(source_.frames()), plan_, neighbours_.get(), threads(), sink, progress);
  // Fewer frames hold less of the blank.
  const double fraction = static_cast<double>(frames->size()) / static_cast<double>(source_.frames().size());
  Log repeated;
  return fit_planes(source_, *frames, plan_for(plan_.instrument, blank_.times(fraction), repeated), neighbours_.get(),
                    threads(), sink, progress);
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
  source_ = Source(input, request_, source_.choice(), repeated, source_.all_labels());
  source_.align(plan_.instrument);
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
