#include "deploy/study/analysis.h"

#include "deploy/calibrate/calibrate.h"
#include "deploy/calibrate/calibration_file.h"
#include "deploy/calibrate/drift.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/report/cautions.h"
#include "deploy/report/misfit.h"
#include "deploy/report/result_record.h"
#include "deploy/study/donor.h"

namespace annflim {
namespace {

std::optional<Calibration> stored_calibration(const Request& request, const Context& context) {
  if (!request.instrument.calibration || context.calibration) return std::nullopt;
  return load_calibration(*request.instrument.calibration, context.channel_name, request.data);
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
  const Instrument instrument = settle_calibration(context, log);
  const std::optional<TypicalDecay> typical = typical_decay(instrument);
  const std::optional<Donor> donor = find_donor(request_, context, calibration_, resources, log);
  plan_ = make_plan(
      {request_, method_, instrument, model_, calibration_.components, typical ? &*typical : nullptr, donor}, log);
  require_pictures(plan_, request_.pictures);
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
  if (decay_.empty()) decay_ = source_.pooled_decay(threads(), method_.network != Method::Network::kNone);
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
    calibration_ = calibration_of(*model_, recording, request_);
  } else {
    calibration_ = calibrate({recording, decay(), request_, is_tail_method, context.window});
  }
  if (is_tail_method) calibration_ = as_tail_fit(std::move(calibration_));
  calibration_.name = context.channel_name;
  log.add(calibration_.notes, calibration_.warnings);
  if (is_its_own) return calibration_.instrument;
  const bool needs_decay = drift_needs_decay(calibration_, request_, model_.get());
  return instrument_of_file({calibration_, recording, needs_decay ? decay() : decay_, request_, model_.get()}, log);
}

std::optional<TypicalDecay> Analysis::typical_decay(const Instrument& instrument) {
  if (method_.needs != Method::Needs::kTypicalDecay) return std::nullopt;
  const auto sum_fitted_pixels = [&] {
    std::vector<double> sum(source_.info().bins);
    for (size_t plane = 0; plane < source_.planes().size(); ++plane) {
      const KeptPixels kept =
          keep_pixels(source_.cube(plane), instrument.window, request_.pixels, source_.labels(plane).mask(), threads());
      std::ranges::transform(sum, kept.decay, sum.begin(), std::plus());
    }
    return sum;
  };
  return fit_typical_decay(instrument, decay(), request_.ranges.given[Quantity::kBackground].value_or(Interval{0, 1}),
                           sum_fitted_pixels);
}

Result Analysis::fit(const PlaneSink& sink, const Progress& progress, std::optional<IndexRange> frames) {
  return fit_planes(source_, frames.value_or(source_.frames()), plan_, threads(), sink, progress);
}

Summary Analysis::summarise(const Result& result) const {
  Summary summary = annflim::summarise(plan_, result);
  summary.input = source_.name();
  summary.channel_name = calibration_.name;
  summary.channel = source_.channel();
  summary.detector = source_.choice().detector;
  summary.drift_ns = plan_.instrument.shift_ns - (model_ ? model_->instrument : calibration_.instrument).shift_ns;
  return summary;
}

Summary Analysis::review(const Result& result, Log& log) const {
  Summary summary = summarise(result);
  if (request_.truth) add_errors_against(*request_.truth, result, summary);
  caution_on_threshold(result.maps, request_.pixels, log);
  caution_on_photons(plan_, summary, log);
  caution_on_pile_up(source_.info(), request_, result, log);
  caution_on_misfit(plan_, result, summary, log);
  summary.warnings = log.warnings();
  return summary;
}

void Analysis::replace_input(const Input& input) {
  Log repeated;
  source_ = Source(input, request_, source_.choice(), repeated, source_.all_labels());
}

Attributes Analysis::record(const Summary& summary, const Log& log) const {
  return record_of(request_, source_, calibration_, plan_, summary, log);
}

PictureSubject Analysis::picture_subject() const {
  PictureSubject subject{to_utf8(utf8_path(source_.name()).filename()), plan_, request_.pictures,
                         source_.info().pixel_size_um};
  if (!calibration_.name.empty()) subject.title += ", " + calibration_.name;
  if (source_.is_stack()) subject.title += fmt::format(", {} planes", source_.planes().size());
  if (const auto& shade = request_.pictures.shade) {
    if (source_.is_stack()) bad_call("--shade is of one image; choose a plane with --plane");
    subject.shade = read_grey_image(*shade, source_.info().height, source_.info().width);
  }
  return subject;
}

}  // namespace annflim
