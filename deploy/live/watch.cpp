#include "deploy/live/watch.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "deploy/core/error.h"
#include "deploy/core/json.h"
#include "deploy/core/text.h"
#include "deploy/io/buffer_file.h"
#include "deploy/io/input_file.h"
#include "deploy/io/writers.h"
#include "deploy/pipeline/result_picture.h"
#include "deploy/pipeline/result_record.h"

namespace annflim {
namespace {

/// So that frames without any decay cannot pile up.
constexpr double kMostWaitingPhotons = 2e7;

double sum_of(std::span<const double> decay) { return std::reduce(decay.begin(), decay.end()); }

/// A mistyped name must not cost the start of a recording.
void require_inputs(const Options& options) {
  for (const char* flag : {"irf", "reference", "mask", "regions", "donor", "truth"}) {
    const std::string name = lowercase(options.text(flag).value_or("auto"));
    if (name != "auto" && !name.starts_with("gaussian:")) const InputFile readable(options.path(flag).value_or(""));
  }
}

size_t summed_frames_of(const Options& options, size_t step) {
  if (!options.is_on("total")) return options.count("rolling", 1, 100'000).value_or(step);
  options.forbid({"rolling"}, "--total");
  return 0;
}

}  // namespace

Watch::Watch(const std::filesystem::path& path, const Options& options, Log& log)
    : name_(to_utf8(path)),
      log_(log),
      job_(std::make_unique<FitJob>(options)),
      step_(std::max<size_t>(job_->settings().data.frames_per_image, 1)),
      summed_frames_(summed_frames_of(options, step_)),
      idle_s_(options.number("idle", {0.1, 1e6})),
      source_((std::filesystem::is_directory(path) ? follow_folder : follow_ptu)(path, *job_, log)),
      sum_(summed_frames_) {
  require_inputs(options);
  if (const auto output = options.path("output")) {
    if (!is_hdf5_name(*output)) bad_call("-o is {}, but must be an .h5 file", to_utf8(*output));
    result_ = std::make_unique<GrowingResult>(*output, options.is_on("force"));
    side_files_ = std::make_unique<SideFiles>(path, *output, *job_);
  } else {
    options.forbid({"tiff"}, "a watch without -o");
    log.note("the maps are not stored (-o result.h5)");
  }
  if (!std::filesystem::exists(path)) log.note("waiting for {} to appear", name_);
}

DataSource Watch::counts_of(FrameSum& sum) const {
  DataSettings settings = job_->settings().data;
  settings.channel = source_->channel();
  settings.frames.reset();
  settings.frames_per_image = 0;
  Log repeated;
  return open_data(std::make_shared<BufferFile>(sum.info(), sum.counts(), std::vector<double>(source_->channels())),
                   name_, settings, {}, repeated);
}

void Watch::calibrate() {
  FrameSum first(0);
  for (const Frame& frame : waiting_) first.add(frame, job_->pool());
  log_.note("calibrated on the first {} photons", with_commas(sum_of(first_decay_)));
  image_ = std::make_unique<PreparedImage>(job_->prepare(counts_of(first), log_));
  require_pictures(image_->plan, job_->settings().pictures);
}

Summary Watch::review(size_t index, const ImageFit& fit) {
  Log own;
  const Summary summary = job_->review(*image_, fit, own);
  for (const std::string& note : reviewed_ ? std::vector<std::string>() : own.notes()) log_.note("{}", note);
  for (const std::string& warning : own.warnings()) log_.warn("image {}: {}", index, warning);
  reviewed_ = index;
  return summary;
}

void Watch::add(Frame frame, const Listener& listener) {
  latest_file_ = frame.file;
  sum_.add(std::move(frame), job_->pool());
  if (++frames_ % step_ == 0) fit(latest_ ? latest_->index + 1 : 0, false, listener);
}

void Watch::fit(size_t index, bool is_final, const Listener& listener) {
  const Settings& settings = job_->settings();
  PreparedImage& image = *image_;
  image.data = counts_of(sum_);
  const auto fit =
      std::make_shared<ImageFit>(fit_image(*image.data.cube, image.plan, settings, image.labels(), job_->pool()));
  // The checks take longer than a frame may. A rolling sum is judged once it is full, and a total when it is whole.
  const bool is_reviewed =
      is_final || (summed_frames_ > 0 && frames_ >= summed_frames_ && frames_ < summed_frames_ + step_);
  const size_t offset =
      std::filesystem::is_directory(utf8_path(name_)) ? 0 : settings.data.frames.value_or(IndexRange()).begin;
  const size_t count = summed_frames_ == 0 ? frames_ : std::min(frames_, summed_frames_);
  latest_ =
      std::make_unique<LiveImage>(LiveImage{index,
                                            {offset + frames_ - count, offset + frames_},
                                            fit,
                                            is_reviewed ? review(index, *fit) : summarise(name_, image.plan, *fit),
                                            is_behind_,
                                            is_final});
  if (!latest_file_.empty()) latest_->summary.input = latest_file_;
  await_storing();
  const SeriesValues values = series_values(latest_->frames, *fit);
  if (result_ && !result_->has_begun())
    result_->begin(fit->maps, values, record_of(image, job_->options(), settings, latest_->summary, log_));
  storing_ = std::async(std::launch::async, [this, values, stored = *latest_, &listener] {
    if (result_) result_->write(stored.index, stored.fit->maps, values);
    listener.on_image(stored);
  });
}

void Watch::await_storing() {
  if (storing_.valid()) storing_.get();
}

void Watch::follow(const Listener& listener) {
  constexpr std::chrono::seconds kLongestRush(1);
  const auto catch_up = [&] {
    if (!image_) calibrate();
    for (Frame& frame : std::exchange(waiting_, {})) add(std::move(frame), listener);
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
      if (!image_) frame->add_to(first_decay_);
      waiting_.push_back(std::move(*frame));
      if (image_ || can_calibrate_on(first_decay_) || sum_of(first_decay_) > kMostWaitingPhotons) {
        catch_up();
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
    total_job_ = std::make_unique<FitJob>(job_->options());
    *image_ = total_job_->prepare(counts_of(sum_), log_);
    fit(!latest_ ? 0 : latest_->index + (frames_ % step_ == 0 ? 0 : 1), true, listener);
  } else if (!latest_) {
    bad_data("{} gave {} frames, but --frames-per-image is {}", name_, frames_, step_);
  } else if (frames_ % step_ > 0) {
    log_.note("the last {} frames fill no image, and are left out", frames_ % step_);
  }

  await_storing();
  Summary summary = reviewed_ == latest_->index ? latest_->summary : review(latest_->index, *latest_->fit);
  summary.warnings = log_.warnings();
  if (image_->plan.gpu) image_->plan.gpu->report(log_);
  if (result_) {
    Attributes record = record_of(*image_, job_->options(), job_->settings(), summary, log_);
    record.set("frames",
               fmt::format("{}:{}", latest_->frames.end - std::min(latest_->frames.end, frames_), latest_->frames.end));
    result_->finish(record);
    summary.files = side_files_->write(*image_, *latest_->fit, result_->path());
    summary.files.insert(summary.files.begin(), to_utf8(result_->path()));
  }
  listener.on_pause(*latest_);

  return summary;
}

Summary Watch::run(const Listener& listener) {
  try {
    follow(listener);
    return finish(listener);
  } catch (...) {
    // The listener must outlive its last call.
    storing_ = {};
    throw;
  }
}

std::string to_json(const LiveImage& image) {
  Json json{{"image", image.index},
            {"frames", {image.frames.begin, image.frames.end}},
            {"behind", image.is_behind},
            {"final", image.is_final}};
  json.update(Json::parse(to_json(image.summary)));
  return to_text(json);
}

}  // namespace annflim
