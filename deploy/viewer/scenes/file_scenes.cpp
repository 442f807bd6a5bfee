#include "deploy/viewer/scenes/file_scenes.h"

#include "deploy/core/text.h"
#include "deploy/io/filters/filters.h"
#include "deploy/study/channel_loop.h"
#include "deploy/study/file_fit.h"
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
  Options reading = reading_flags(flags);
  for (const char* name : {"join", "times", "tiles", "parts", "gates", "gain", "offset", "dark"}) {
    if (flags.has(name)) reading.set(name, flags.texts(name));
  }
  if (input_.file && reading.to_json() == read_as_) return;
  const Request request = read_request(reading);
  const ReadOptions options = request.data.read_options();
  input_ = reading.has("parts")
               ? Input::of_sample(path_, request)
               : Input{with_cache(open_data_file(path_, options), options.memory_bytes / 2), to_utf8(path_)};
  input_.takes_one_plane = true;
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
  analysed_as_.clear();
  resources_ = std::make_shared<Resources>(flags_.count("threads", 1, 128).value_or(0));
  resources_->threads().set_checkpoint([&pace = pace_] { pace.check(); });
  return true;
}

SceneControls DataScenes::choose_image(const Changes& changes, Options& flags) const {
  const CubeInfo& stored = input_.file->channels().front();
  const DataSettings data =
      read_request(flags_in_groups(flags, {}, {"frames", "frames-per-image", "join", "times"})).data;
  const IndexRange frames = data.frames.value_or(IndexRange{0, stored.frames});
  const size_t step = std::max<size_t>(data.frames_per_image, 1);
  SceneControls controls{.planes = stored.planes, .images = frames.size() / step, .has_sum = true};
  // An image that was chosen among more of them gives way to the sum.
  const bool is_gone =
      changes.contains("image") && data.frames_per_image > 0 && parse_number(changes.at("image")) >= controls.images;
  controls.image = is_gone ? std::nullopt : image_in(changes, controls.images);
  if (controls.image && data.frames_per_image == 0) {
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
  analyse(flags);
  fit(analyses_[0]->request().data.frames_per_image > 0 ? controls.image : std::nullopt);
  size_t shown = 0;
  for (size_t channel = 0; channel < analyses_.size() && analyses_.size() > 1; ++channel) {
    const std::string& name = controls.channel_names.emplace_back(analyses_[channel]->calibration().name);
    if (changes.contains("shown") && changes.at("shown") == name) shown = channel;
  }
  scene_ = scene_of(shown, std::move(flags), controls);
  changes_ = changes;
  return scene_;
}

void DataScenes::analyse(const Options& flags) {
  if (flags.to_json() == analysed_as_) return;
  analysed_as_.clear();
  analyses_.clear();
  channels_.reset();
  const FileJob job{.input = path_, .flags = flags};
  // A calibration of several channels stands for one here, unless they are named.
  const std::vector<ChannelOptions> channels = channels_of(flags);
  Log log;
  for (size_t place = 0; ChannelRequest& channel : read_channel_requests(channels)) {
    // What an analysis points into stays alive with it.
    struct Held {
      std::shared_ptr<Resources> resources;
      Analysis analysis;
    };
    const ChannelOptions& own = channels[place++];
    if (!analyses_.empty()) follow_first_channel(analyses_[0]->source(), channel.request);
    const Input input = own.file ? Input::open(*own.file, channel.request.data, true) : input_;
    Log of_channel = log.about(channels.size() > 1 ? own.name : "");
    const auto held = std::make_shared<Held>(
        Held{resources_, Analysis(channel.request, *resources_, input, of_channel, context_of(job, own))});
    analyses_.emplace_back(held, &held->analysis);
  }
  if (!analyses_[0]->request().motion.aligns) analyses_[0]->source().note_motion(log);
  of_analyses_ = log.all();
  analysed_as_ = flags.to_json();
}

void DataScenes::fit(std::optional<size_t> image) {
  const auto channels = std::make_shared<SceneChannels>(SceneChannels{analyses_});
  if (const size_t step = analyses_[0]->request().data.frames_per_image; image) {
    const size_t first = analyses_[0]->source().frames().begin + *image * step;
    channels->frames = {first, first + step};
  }
  if (channels_ && channels_->frames == channels->frames) return;
  channels_.reset();
  summaries_.clear();
  Log log;
  std::vector<std::shared_ptr<const Maps>> maps;
  for (const std::shared_ptr<Analysis>& analysis : analyses_) {
    const std::string& name = analysis->calibration().name;
    const auto fit = std::make_shared<Result>(analysis->fit({}, pace_.progress(), channels->frames));
    Log of_channel = log.about(analyses_.size() > 1 ? name : "");
    summaries_.push_back(analysis->review(*fit, of_channel));
    channels->fits.push_back(fit);
    channels->facts.push_back(ChannelFacts::of(name, analysis->plan(), *fit, analysis->request().derived));
    maps.emplace_back(fit, &fit->maps);
  }
  for (const DerivedSetting& setting : analyses_[0]->request().derived) {
    if (std::ranges::any_of(maps, [&](const auto& own) {
          return own->height() != maps[0]->height() || own->width() != maps[0]->width();
        }))
      bad_data("--derive needs channels with the same pixels");
    channels->derived.push_back(
        channels->derivations.emplace_back(setting, channels->facts, log).image(maps, true, resources_->threads()));
  }
  of_fits_ = log.all();
  channels_ = channels;
}

std::shared_ptr<Scene> DataScenes::scene_of(size_t channel, Options flags, SceneControls controls) {
  Log log;
  log.add(of_analyses_);
  log.add(of_fits_);
  Analysis& analysis = *analyses_[channel];
  const std::shared_ptr<const Result>& fit = channels_->fits[channel];
  const Summary& summary = summaries_[channel];
  const auto for_decays = std::make_shared<Source>(analysis.source());
  Source& source = *for_decays;

  controls.shown_channel = analysis.calibration().name;
  controls.method = method_name_of(flags);
  controls.channels = source.detectors().count;
  controls.channel = source.channel();
  controls.plane = source.planes()[0];
  controls.inferred = inferred_by(analysis);
  if (controls.planes > 1 && !flags.has("plane"))
    flags.set("plane", std::to_string(brightest_plane_.emplace(controls.plane)));
  const auto scene =
      std::make_shared<Scene>(Scene{.input = path_,
                                    .title = summary.title,
                                    .status = pixels_in_words(summary),
                                    .maps = {fit, &fit->maps},
                                    .pixel_size_um = source.info().pixel_size_um,
                                    .warnings = log.warnings(),
                                    .notes = log.notes(),
                                    .controls = std::move(controls),
                                    .counts = SceneCounts({for_decays, &source.cube(0, channels_->frames_of(channel))},
                                                          analysis, *fit, channels_->frames),
                                    .fit_flags = flags,
                                    .analysis = analyses_[channel],
                                    .fit = fit,
                                    .channels = channels_});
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
