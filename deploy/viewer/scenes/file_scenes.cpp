#include "deploy/viewer/scenes/file_scenes.h"

#include "deploy/core/text.h"
#include "deploy/io/filters/filters.h"
#include "deploy/viewer/fit_flags.h"
#include "deploy/viewer/page_state.h"
#include "deploy/viewer/scenes/result_scenes.h"

namespace annflim {

namespace {

std::map<std::string, std::string> inferred_by(const Analysis& analysis) {
  const Plan& plan = analysis.plan();
  const Instrument& instrument = plan.instrument;
  const auto range = [](Interval own) { return fmt::format("{:.3g}:{:.3g}", own.low, own.high); };
  std::map<std::string, std::string> inferred{
      {"shift", fmt::format("{:.3f}", instrument.shift_ns)},
      {"window", range(instrument.window_in_file_ns())},
      {"span", fmt::format("{:.4g}", instrument.axis.span_ns())},
      {"bin-width", fmt::format("{:.5g}", instrument.axis.bin_width_ns)},
      {"period", instrument.period_ns ? fmt::format("{:.5g}", *instrument.period_ns) : "none"},
      {"bin", plan.pixels.bins_adaptively ? "auto" : "0"},
      {"min-photons", fmt::format("{:g}", analysis.request().pixels.min_photons)}};
  for (const Quantity quantity : plan.bounds.parameters())
    inferred[std::string(name_of(quantity))] = range(plan.bounds.of(quantity));
  return inferred;
}

}  // namespace

DataScenes::DataScenes(std::filesystem::path path, const Options& options, Pace& pace)
    : path_(std::move(path)), flags_(only_fit_flags(options)), pace_(pace) {}

void DataScenes::open(const Options& flags) {
  const Options reading = reading_flags(flags);
  if (input_.file && reading.to_json() == read_as_) return;
  const ReadOptions options = read_request(reading).data.read_options();
  input_ = {with_cache(open_data_file(path_, options), options.memory_bytes / 2), to_utf8(path_), true};
  read_as_ = reading.to_json();
  brightest_plane_.reset();
}

bool DataScenes::forget_stale(const Options& flags) {
  bool is_stale = !resources_;
  for (const auto& [name, now] : FileJob{.input = path_, .flags = flags}.read_sources()) {
    is_stale |= sources_.contains(name) && sources_[name] != now;
    sources_[name] = now;
  }
  if (!is_stale) return false;
  input_ = {};
  scene_.reset();
  resources_ = std::make_shared<Resources>(flags_.count("threads", 1, 128).value_or(0));
  resources_->threads().set_checkpoint([&pace = pace_] { pace.check(); });
  return true;
}

SceneControls DataScenes::choose_image(const Changes& changes, Options& flags) const {
  const CubeInfo& stored = input_.file->channels().front();
  const DataSettings data = read_request(flags_in_groups(flags, {}, {"frames", "frames-per-image"})).data;
  const IndexRange frames = data.frames.value_or(IndexRange{0, stored.frames});
  const size_t step = std::max<size_t>(data.frames_per_image, 1);
  SceneControls controls{.planes = stored.planes, .images = frames.size() / step, .has_sum = true};
  flags.erase("frames-per-image");
  controls.image = image_in(changes, controls.images);
  if (controls.image) {
    const size_t first = frames.begin + *controls.image * step;
    flags.set("frames", fmt::format("{}:{}", first, first + step));
  }
  if (brightest_plane_ && !flags.has("plane")) flags.set("plane", std::to_string(*brightest_plane_));
  return controls;
}

std::shared_ptr<Scene> DataScenes::scene(const Changes& changes) {
  if (scene_ && changes == changes_ && !forget_stale(scene_->fit_flags.value_or(flags_))) return scene_;
  const Options chosen = with_changes(flags_, changes);
  forget_stale(chosen);
  open(chosen);
  Options flags = resolve_method(flags_, changes);
  SceneControls controls = choose_image(changes, flags);
  controls.methods = methods_for(chosen);
  scene_ = fit(std::move(flags), controls);
  changes_ = changes;
  return scene_;
}

std::shared_ptr<Scene> DataScenes::fit(Options flags, SceneControls controls) {
  Log log;
  // What the scene points into stays alive with it.
  struct Held {
    std::shared_ptr<Resources> resources;
    Analysis analysis;
    std::optional<Source> for_decays;
  };
  const auto held = std::make_shared<Held>(Held{resources_, Analysis(read_request(flags), *resources_, input_, log)});
  Analysis& analysis = held->analysis;
  const auto fit = std::make_shared<Result>(analysis.fit({}, pace_.progress()));
  const Summary summary = analysis.review(*fit, log);
  Source& source = held->for_decays.emplace(analysis.source());

  controls.method = method_name_of(flags);
  controls.channels = source.detectors().count;
  controls.channel = source.channel();
  controls.plane = source.planes()[0];
  controls.inferred = inferred_by(analysis);
  if (controls.planes > 1 && !flags.has("plane"))
    flags.set("plane", std::to_string(brightest_plane_.emplace(controls.plane)));
  const auto scene = std::make_shared<Scene>(Scene{.input = path_,
                                                   .title = summary.title,
                                                   .status = pixels_in_words(summary),
                                                   .maps = {fit, &fit->maps},
                                                   .pixel_size_um = source.info().pixel_size_um,
                                                   .warnings = log.warnings(),
                                                   .notes = log.notes(),
                                                   .controls = std::move(controls),
                                                   .counts = SceneCounts({held, &source.cube()}, analysis, *fit),
                                                   .fit_flags = flags,
                                                   .analysis = {held, &analysis},
                                                   .fit = fit});
  scene->take_phasors(analysis);
  return scene;
}

std::shared_ptr<Scene> FolderScenes::scene(const Changes& changes) {
  if (!changes.contains("file")) return nullptr;
  const std::filesystem::path path = workspace_.readable(changes.at("file"));
  const Fingerprint now = Fingerprint::of(path);
  if (const std::string identity = to_utf8(path) + now.content + now.written; !open_ || identity != identity_) {
    open_.reset();
    if (is_result(path)) {
      open_ = std::make_unique<ResultScenes>(path, "", workspace_, pace_);
    } else {
      open_ = std::make_unique<DataScenes>(path, options_, pace_);
    }
    identity_ = identity;
  }
  Changes own = changes;
  own.erase("file");
  return open_->scene(own);
}

}  // namespace annflim
