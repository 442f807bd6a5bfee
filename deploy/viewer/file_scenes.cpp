#include "deploy/viewer/file_scenes.h"

#include "deploy/core/text.h"
#include "deploy/io/results/result_file.h"
#include "deploy/viewer/fit_flags.h"
#include "deploy/viewer/result_scenes.h"

namespace annflim {

DataScenes::DataScenes(std::filesystem::path path, const Options& options)
    : path_(std::move(path)),
      flags_(only_fit_flags(options)),
      data_(read_settings(flags_).data),
      file_(open_data_file(path_, read_options(data_))) {}

std::shared_ptr<Scene> DataScenes::scene(const Changes& changes) {
  if (scene_ && changes == changes_) return scene_;
  const CubeInfo& stored = file_->channels().front();
  const IndexRange frames = data_.frames.value_or(IndexRange{0, stored.frames});
  const size_t step = std::max<size_t>(data_.frames_per_image, 1);
  SceneControls controls{.methods = methods_for(flags_), .images = frames.size() / step, .has_sum = true};

  Options flags = changes.contains("method") ? with_method(flags_, changes.at("method"), stored) : flags_;
  flags.erase("frames-per-image");
  for (const char* name : {"bin", "min-photons", "channel"}) {
    if (changes.contains(name)) flags.set(name, changes.at(name));
  }
  controls.image = image_in(changes, controls.images);
  if (controls.image) {
    const size_t first = frames.begin + *controls.image * step;
    flags.set("frames", fmt::format("{}:{}", first, first + step));
  }

  FitJob job(flags);
  Log log;
  const Settings& settings = job.settings();
  const auto image = std::make_shared<PreparedImage>(
      job.prepare(open_data(file_, to_utf8(path_), settings.data, job.usual_channel(), log), log));
  const auto fit =
      std::make_shared<ImageFit>(fit_image(*image->data.cube, image->plan, settings, image->labels(), job.pool()));
  const Summary summary = job.review(*image, *fit, log);
  controls.method = method_of(flags);
  controls.bin_radius = settings.pixels.bin_radius;
  controls.min_photons = settings.pixels.min_photons;
  controls.channels = image->data.channels();
  controls.channel = image->data.channel;

  scene_ = std::make_shared<Scene>(Scene{path_,
                                         summary.title,
                                         pixels_in_words(summary),
                                         {fit, &fit->maps},
                                         image->data.info().pixel_size_um,
                                         log.warnings(),
                                         log.notes(),
                                         controls,
                                         SceneCounts({image, image->data.cube.get()}, *image, settings, fit->decay),
                                         flags});
  // The scene needs only the counts, and the plan points into the job.
  image->plan = {};
  changes_ = changes;
  return scene_;
}

std::unique_ptr<Scenes> open_scenes(const std::filesystem::path& path, const Options& options, Log& log) {
  std::unique_ptr<Scenes> scenes;
  if (is_result(path)) {
    scenes = std::make_unique<ResultScenes>(path, options);
  } else {
    scenes = std::make_unique<DataScenes>(path, with_usual_method(options, log));
  }
  for (const std::string& warning : scenes->scene({})->warnings) log.warn("{}", warning);
  return scenes;
}

}  // namespace annflim
