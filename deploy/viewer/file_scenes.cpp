#include "deploy/viewer/file_scenes.h"

#include "deploy/core/text.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {

DataScenes::DataScenes(std::filesystem::path path, const Options& options)
    : path_(std::move(path)),
      flags_(only_fit_flags(options)),
      data_(read_request(flags_).data),
      input_(Input::open(path_, data_, true)),
      resources_(std::make_shared<Resources>(read_request(flags_).threads)) {}

std::shared_ptr<Scene> DataScenes::scene(const Changes& changes) {
  if (scene_ && changes == changes_) return scene_;
  const CubeInfo& stored = input_.file->channels().front();
  const IndexRange frames = data_.frames.value_or(IndexRange{0, stored.frames});
  const size_t step = std::max<size_t>(data_.frames_per_image, 1);
  SceneControls controls{.methods = methods_for(flags_), .images = frames.size() / step, .has_sum = true};

  Options flags = changes.contains("method") ? with_method(flags_, changes.at("method"), stored) : flags_;
  flags.erase("frames-per-image");
  const bool are_planes_channels = Detectors::of(*input_.file).are_planes_channels();
  if (changes.contains("channel")) {
    flags.erase("detector");
    if (are_planes_channels) flags.erase("plane");
  }
  for (const char* name : {"bin", "min-photons", "channel"}) {
    if (changes.contains(name)) flags.set(name, changes.at(name));
  }
  controls.image = image_in(changes, controls.images);
  if (controls.image) {
    const size_t first = frames.begin + *controls.image * step;
    flags.set("frames", fmt::format("{}:{}", first, first + step));
  }

  Log log;
  // The scene's counts keep alive all that they point into.
  struct Held {
    std::shared_ptr<Resources> resources;
    Analysis analysis;
  };
  const auto held =
      std::make_shared<Held>(Held{resources_, Analysis(read_fit_request(flags), *resources_, input_, log)});
  Analysis& analysis = held->analysis;
  Source& source = analysis.source();
  const auto fit = std::make_shared<Result>(analysis.fit());
  const Summary summary = analysis.review(*fit, log);
  controls.method = method_name_of(flags);
  const PixelSettings& pixels = analysis.request().pixels;
  controls.bin = pixels.bins_adaptively ? "auto" : std::to_string(pixels.bin_radius);
  controls.min_photons = pixels.min_photons;
  controls.channels = are_planes_channels ? stored.planes : source.detectors().count;
  controls.channel = are_planes_channels ? source.planes()[0] : source.channel();
  if (stored.planes > 1 && !(are_planes_channels && flags.has("channel")))
    flags.set("plane", std::to_string(source.planes()[0]));

  scene_ = std::make_shared<Scene>(Scene{path_,
                                         summary.title,
                                         pixels_in_words(summary),
                                         {fit, &fit->maps},
                                         source.info().pixel_size_um,
                                         log.warnings(),
                                         log.notes(),
                                         controls,
                                         SceneCounts({held, &source.cube()}, analysis, *fit),
                                         flags});
  changes_ = changes;
  return scene_;
}

std::unique_ptr<Scenes> open_data_scenes(const std::filesystem::path& path, const Options& options, Log& log) {
  auto scenes = std::make_unique<DataScenes>(path, with_usual_method(options, log));
  log.add({}, scenes->scene({})->warnings);
  return scenes;
}

}  // namespace annflim
