#include "deploy/live/watch.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <thread>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/io/buffer_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/output_file.h"
#include "deploy/io/text/csv_writer.h"
#include "deploy/io/writers.h"
#include "deploy/report/result_record.h"

namespace annflim {
namespace {

/// So that frames without any decay cannot pile up.
constexpr double kMostWaitingPhotons = 2e7;

double sum_of(std::span<const double> decay) { return std::reduce(decay.begin(), decay.end()); }

/// A mistyped name must not cost the start of a recording.
void require_inputs(const Request& request) {
  method_of(request);
  for (const std::filesystem::path& file : request.given.input_files()) const InputFile readable(file);
}

std::optional<ChannelChoice> channel_of_calibration(const Request& request) {
  if (!request.instrument.calibration || request.data.channel || request.data.detector) return std::nullopt;
  const ChannelChoice channel = load_calibration(*request.instrument.calibration, "", request.data).channel;
  return channel.identifies_detector() ? std::optional(channel) : std::nullopt;
}

std::vector<Status> outside_of(const Request& request, CubeInfo frame, const std::string& name) {
  frame.planes = 1;
  return Labels(request.pixels.labels, frame, name).of_plane(0).outside();
}

size_t summed_frames_of(const Options& options, size_t step) {
  if (!options.is_on("total")) return options.count("rolling", 1, 100'000).value_or(step);
  options.forbid({"rolling"}, "--total");
  return 0;
}

/// The files beside a live result are of its last image.
ChannelRequest of_one_image(Request request) {
  request.data.frames_per_image = 0;
  return {"", std::move(request)};
}

}  // namespace

Watch::Watch(const std::filesystem::path& path, const Options& options, Log& log)
    : name_(to_utf8(path)),
      log_(log),
      request_(read_request(options)),
      resources_(request_.threads),
      stored_channel_(channel_of_calibration(request_)),
      step_(std::max<size_t>(request_.data.frames_per_image, 1)),
      summed_frames_(summed_frames_of(options, step_)),
      idle_s_(options.number("idle", {0.1, 1e6})),
      sum_(summed_frames_) {
  options.forbid({"derive"}, "a watch of frames; it is for a folder of samples, with -o FOLDER/");
  require_inputs(request_);
  const Model* model = resources_.model_of(request_).get();
  source_ = (std::filesystem::is_directory(path) ? follow_folder : follow_stream)(
      path, {request_, model != nullptr ? &model->instrument : nullptr, stored_channel_ ? &*stored_channel_ : nullptr},
      log);
  if (const auto output = options.path("output")) {
    if (!is_hdf5_name(*output)) bad_call("-o is {}, but must be an .h5 file", to_utf8(*output));
    const Inputs inputs({&path, 1}, options);
    lock_ = std::make_unique<NameLock>(*output);
    result_ = std::make_unique<GrowingResult>(inputs.guard(*output), options.is_on("force"));
    side_files_ =
        std::make_unique<SideFiles>(*output, std::array{of_one_image(request_)}, inputs, options.is_on("force"));
  } else {
    options.forbid({"tiff"}, "a watch without -o");
    log.note("the maps are not stored (-o result.h5)");
  }
  if (!std::filesystem::exists(path)) log.note("waiting for {} to appear", name_);
}

Attributes Watch::record_of(const Summary& summary) const {
  Attributes record = analysis_->record(summary, log_);
  record.set("calibration", to_json(std::span(&analysis_->calibration(), 1)));
  return record;
}

Input Watch::input_of(FrameSum& sum) const {
  const Detectors& detectors = source_->channel().among;
  return {std::make_shared<BufferFile>(sum.info(), sum.counts(), std::vector<double>(detectors.count),
                                       detectors.are_numbered ? std::optional(detectors.first) : std::nullopt),
          name_, true, true};
}

void Watch::analyse(FrameSum& sum) {
  analysis_ = std::make_unique<Analysis>(request_, resources_, input_of(sum), log_,
                                         Context{.channel = source_->channel(),
                                                 .later_inputs = std::numeric_limits<double>::infinity(),
                                                 .frames_per_image = std::max(summed_frames_, step_),
                                                 .keeps_model = has_ended_ && analysis_->plan().model});
  // All images of a result have the same maps.
  request_.pixels = analysis_->request().pixels;
  request_.pixels.is_bin_given = true;
}

void Watch::calibrate() {
  FrameSum first(0);
  for (const Frame& frame : waiting_) first.add(frame, resources_.threads());
  log_.note("calibrated on the first {} photons", with_commas(sum_of(first_decay_)));
  analyse(first);
}

Summary Watch::review(size_t index, const Result& fit) {
  Log own;
  const Summary summary = analysis_->review(fit, own);
  for (const Diagnostic& found : own.all()) {
    if (found.is_warning() || !reviewed_)
      log_.add(found.about(found.is_warning() ? fmt::format("image {}", index) : ""));
  }
  reviewed_ = index;
  return summary;
}

void Watch::align_frames() {
  if (waiting_.empty()) return;
  if (waiting_[0].info.gates) bad_call("--align takes a camera's frames only from a finished file, with annflim fit");
  size_t index = 0;
  if (!motion_) {
    std::vector<GreyImage> opening;
    for (; index < std::min(waiting_.size(), MotionTracker::kOpeningFrames); ++index)
      opening.push_back(waiting_[index].photons_of_pixels());
    motion_ = std::make_unique<MotionTracker>(std::move(opening));
  }
  for (; index < waiting_.size(); ++index) motion_->follow(waiting_[index].photons_of_pixels());
  const std::span places = std::span(motion_->displacements()).last(waiting_.size());
  for (index = 0; index < waiting_.size(); ++index) waiting_[index].align(places[index]);
}

void Watch::add(Frame frame) {
  latest_file_ = frame.file;
  sum_.add(std::move(frame), resources_.threads());
  if (++frames_ % step_ == 0) fit(latest_ ? latest_->index + 1 : 0, false);
}

void Watch::fit(size_t index, bool is_final) {
  analysis_->replace_input(input_of(sum_));
  const auto fit = std::make_shared<Result>(analysis_->fit());
  // The checks take longer than a frame may. A rolling sum is judged once it is full, and a total when it is whole.
  const bool is_reviewed =
      is_final || (summed_frames_ > 0 && frames_ >= summed_frames_ && frames_ < summed_frames_ + step_);
  const size_t offset =
      std::filesystem::is_directory(utf8_path(name_)) ? 0 : request_.data.frames.value_or(IndexRange()).begin;
  const size_t count = summed_frames_ == 0 ? frames_ : std::min(frames_, summed_frames_);
  latest_ = std::make_unique<LiveImage>(LiveImage{index,
                                                  {offset + frames_ - count, offset + frames_},
                                                  fit,
                                                  is_reviewed ? review(index, *fit) : analysis_->summarise(*fit),
                                                  is_behind_,
                                                  is_final});
  if (!latest_file_.empty()) latest_->summary.input = latest_file_;
  if (result_ && !result_->has_begun())
    result_->begin(fit->maps, series_values(latest_->frames, *fit), record_of(latest_->summary));
  if (!outlet_->add(*latest_) && !std::exchange(has_waited_for_disk_, true))
    log_.note(
        "the disk is too slow for these maps, and now holds up the fits; store fewer (--outputs, --frames-per-image)");
}

void Watch::follow(const Listener& listener) {
  constexpr std::chrono::seconds kLongestRush(1);
  const auto catch_up = [&] {
    if (request_.motion.aligns) align_frames();
    if (!analysis_) calibrate();
    for (Frame& frame : std::exchange(waiting_, {})) add(std::move(frame));
  };
  bool has_said_so = false;
  Clock::time_point paused = Clock::now();
  for (bool is_stopped = false;;) {
    if (!is_stopped && listener.should_stop()) {
      source_->stop();
      is_stopped = true;
    }
    std::optional<Frame> frame = source_->next();
    const Clock::time_point now = Clock::now();
    if (frame) {
      if (!analysis_ && first_decay_.empty()) outside_ = outside_of(request_, frame->info, name_);
      if (!analysis_) frame->add_to(first_decay_, outside_);
      waiting_.push_back(std::move(*frame));
      if (analysis_ || can_calibrate_on(first_decay_) || sum_of(first_decay_) > kMostWaitingPhotons) {
        source_->read_ahead_during(catch_up);
      } else if (waiting_.size() == 1) {
        log_.note("frames are held until they have a decay of {} photons to calibrate on",
                  with_commas(kCalibrationPhotons));
      }
      if (now - paused < kLongestRush) continue;
      if (!std::exchange(has_said_so, true))
        log_.note("the analysis is behind the instrument: it skips displays, but no photon");
    } else if (is_stopped) {
      break;
    }
    is_behind_ = frame.has_value();
    if (latest_) listener.on_pause(*latest_);
    paused = Clock::now();
    if (frame) continue;

    const double quiet_s = std::chrono::duration<double>(now - source_->last_change().value_or(now)).count();
    is_stopped = source_->has_ended() || quiet_s > idle_s_.value_or(quiet_s);
    if (is_stopped) source_->stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  is_behind_ = false;
  if (sum_of(first_decay_) == 0) bad_data("{} gave no frame with photons", name_);
  catch_up();
}

Summary Watch::finish(const Listener& listener) {
  has_ended_ = true;
  if (summed_frames_ == 0) {
    log_.note("the last image is the total, calibrated on all of its photons as fit would:");
    analyse(sum_);
    fit(!latest_ ? 0 : latest_->index + (frames_ % step_ == 0 ? 0 : 1), true);
  } else if (!latest_) {
    bad_data("{} gave {} frames, but --frames-per-image is {}", name_, frames_, step_);
  } else if (frames_ % step_ > 0) {
    log_.note("the last {} frames fill no image, and are left out", frames_ % step_);
  }

  outlet_->finish();
  const Displacements places = motion_ ? motion_->displacements() : Displacements();
  if (const auto lost =
          static_cast<double>(std::ranges::count_if(places, [](Point place) { return std::isnan(place.x); }));
      lost > 0)
    log_.diagnose_if(lost > threshold::kFramesLeftOut * static_cast<double>(places.size()), "frames_left_out", lost,
                     places.size());
  Summary summary = reviewed_ == latest_->index ? latest_->summary : review(latest_->index, *latest_->fit);
  summary.diagnostics = log_.all();
  analysis_->plan().estimator->report_device(log_);
  if (result_) {
    Attributes record = record_of(summary);
    record.set("frames",
               fmt::format("{}:{}", latest_->frames.end - std::min(latest_->frames.end, frames_), latest_->frames.end));
    Curves curves = analysis_->curves(*latest_->fit);
    curves.merge(curves_of(places));
    result_->finish(record, curves);
    RegionSums sums;
    sums.add_plane(analysis_->source(), 0, analysis_->source().frames(), latest_->fit->maps);
    RegionTable regions;
    regions.add_channel(0, *analysis_, *latest_->fit, sums);
    side_files_->write_channel(*analysis_, *latest_->fit);
    side_files_->write_regions(regions.table(), to_csv(regions.table()));
    side_files_->write_tiffs(result_->path());
    summary.files = {to_utf8(result_->path())};
    for (OutputFile* draft : side_files_->drafts()) {
      draft->commit();
      summary.files.push_back(to_utf8(draft->path()));
    }
    lock_.reset();
  }
  listener.on_pause(*latest_);

  return summary;
}

Summary Watch::run(const Listener& listener) {
  const auto store = [&](const LiveImage& image) {
    if (result_) {
      result_->write(image.index, image.fit->maps, series_values(image.frames, *image.fit));
      if (writing_behind_.undone() == 0) writing_behind_.push([path = result_->path()] { write_behind(path); });
    }
  };
  outlet_ = std::make_unique<ImageOutlet>(store, listener.on_image, request_.data.read_options().memory_bytes / 4);
  try {
    follow(listener);
    return finish(listener);
  } catch (...) {
    // The listener must outlive its last call.
    outlet_.reset();
    throw;
  }
}

}  // namespace annflim
