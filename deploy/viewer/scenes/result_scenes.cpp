#include "deploy/viewer/scenes/result_scenes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deploy/calibrate/calibration_file.h"
#include "deploy/core/error.h"
#include "deploy/core/text.h"
#include "deploy/options/options.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

std::vector<std::string> lines_of(const Attributes& attributes, const std::string& name) {
  const std::string text = attributes.text(name).value_or("");
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

Options stored_flags(const Attributes& attributes) {
  Options flags = settings_of_result(attributes);
  // The page shows one channel of one file.
  for (const char* of_several : {"derive", "pictures", "across-files"}) flags.erase(of_several);
  const std::string shared = attributes.text("shared_lifetimes_ns").value_or("");
  size_t component = 0;
  for (const std::string_view tau_ns : split(shared, ',')) {
    if (!tau_ns.empty()) flags.set(fmt::format("tau{}", ++component), std::string(tau_ns));
  }
  return flags;
}

/// To what another processor or device would find.
bool has_same_means(const Maps& a, const Maps& b) {
  return std::ranges::none_of(b.outputs(), [&](Output output) {
    const double stored = mean_in(b, output.quantity, std::nullopt);
    return output.quantity == Quantity::kTauMean &&
           std::abs(mean_in(a, output.quantity, std::nullopt) / stored - 1) > 0.002;
  });
}

bool has_same_photons(const Maps& a, const Maps& b) {
  return a.width() == b.width() && std::ranges::equal(a.value(Quantity::kPhotons), b.value(Quantity::kPhotons));
}

}  // namespace

ResultScenes::ResultScenes(const std::filesystem::path& path, const std::string& channel, const Workspace& workspace,
                           Pace& pace)
    : path_(path), channel_(channel), result_(path, channel), workspace_(workspace), pace_(pace) {}

bool ResultScenes::needs_whole_series() const {
  const Options flags = stored_flags(result_.attributes());
  return result_.is_series() && (result_.has_map(kStoredTracks) || flags.has("align") || flags.has("parts"));
}

Changes ResultScenes::changes_for(size_t image, Changes changes) const {
  if (needs_whole_series()) changes["image"] = std::to_string(image / result_.planes());
  return changes;
}

Options ResultScenes::flags_of(size_t image) const {
  const Attributes& attributes = result_.attributes();
  const auto whole = [](double value) { return static_cast<size_t>(value >= 0 ? std::min(value, 1e15) : 0); };
  Options flags = only_fit_flags(stored_flags(attributes));
  if (result_.is_series() && !needs_whole_series()) {
    flags.erase("stimulus");
    const size_t time = image / result_.planes();
    const size_t first = whole(result_.series_value("first_frame", time));
    flags.erase("frames-per-image");
    flags.set("frames", fmt::format("{}:{}", first, first + whole(result_.series_value("frames", time))));
  }
  if (result_.axes().planes)
    flags.set("plane", std::to_string(whole(result_.plane_value("plane", image % result_.planes()))));
  // Cells were found in the sum of all images, and in the first channel.
  for (const std::string_view labels : {kStoredRegions, kStoredMask}) {
    if (lowercase(flags.text(labels).value_or("")) != "auto" || result_.has_map(kStoredTracks)) continue;
    flags.erase("leave-out");
    flags.set(labels, to_utf8(path_));
    flags.erase("cell-diameter");
  }
  const Calibration calibration = calibration_of_result(attributes, channel_, to_utf8(path_));
  const bool is_of_this_image = result_.images() == 1 && !result_.is_series() && calibration.files == 1 &&
                                (flags.has("model") || calibration.made_from == attributes.text("input"));
  if (is_of_this_image) return flags;
  // By its detector, since a place in a batch need not be that in the file.
  if (attributes.number("detector") && calibration.channel.identifies_detector() && !result_.channels().empty()) {
    flags.erase("channel");
    flags.set("detector", std::to_string(calibration.channel.detector));
  } else if (calibration.channel.identifies_detector()) {
    flags.erase("channel");
    flags.erase("detector");
  }
  return with_stored_calibration(flags, path_, attributes);
}

void ResultScenes::attach_counts(Scene& scene, size_t image) {
  const Attributes& attributes = result_.attributes();
  const auto input = attributes.text("input");
  if (!input) return;
  try {
    const Options flags = flags_of(image);
    workspace_.require_readable(utf8_path(*input));
    for (const std::filesystem::path& path : flags.input_files()) workspace_.require_readable(path);
    std::unique_ptr<DataScenes> data = std::move(data_);
    if (!data) data = std::make_unique<DataScenes>(utf8_path(*input), flags, pace_);
    const std::shared_ptr<Scene> refitted = data->scene(changes_for(image, {}));
    if (!has_same_photons(*refitted->maps, *scene.maps))
      bad_data("{} no longer has the photons that were fitted", *input);
    // One image of a series or a stack keeps the components that all of them together support.
    if (result_.images() == 1 && !result_.is_series() && !has_same_means(*refitted->maps, *scene.maps))
      bad_data("a fit of {} no longer gives these maps; has its IRF or its model changed?", *input);
    if (!has_same_means(*refitted->maps, *scene.maps))
      scene.notes.emplace_back("a fit of this image alone differs from the stored one, which was planned for all");
    scene.input = refitted->input;
    scene.counts = refitted->counts;
    scene.fit_flags = refitted->fit_flags;
    scene.controls = refitted->controls;
    scene.analysis = refitted->analysis;
    scene.fit = refitted->fit;
    scene.channels = refitted->channels;
    scene.take_phasors(*scene.analysis);
    if (result_.axes().planes) scene.controls.planes = 0;
    data_ = std::move(data);
  } catch (const Error& fault) {
    scene.warnings.push_back(fmt::format("there are no decays to show, and nothing to refit: {}", fault.what()));
  }
}

std::shared_ptr<Scene> ResultScenes::stored_scene(size_t image) {
  const Attributes& attributes = result_.attributes();
  auto scene = std::make_shared<Scene>(Scene{.input = path_,
                                             .title = attributes.text("method").value_or(""),
                                             .status = "as stored in " + to_utf8(path_.filename()),
                                             .maps = std::make_shared<Maps>(result_.read(image)),
                                             .pixel_size_um = attributes.number("pixel_size_um"),
                                             .warnings = lines_of(attributes, "warnings"),
                                             .notes = lines_of(attributes, "notes"),
                                             .is_stored = true});
  if (const auto omega_per_ns = attributes.number("phasor_omega_per_ns");
      omega_per_ns && scene->maps->has(Quantity::kG) && scene->maps->has(Quantity::kS)) {
    scene->phasor = scene->maps;
    scene->omega_per_ns = *omega_per_ns;
  }
  if (const std::vector<std::string>& names = result_.channels(); names.size() > 1)
    scene->notes.push_back(fmt::format("this is one of the channels {} (--channel)", fmt::join(names, ", ")));
  if (!needs_whole_series() || result_.planes() > 1) data_.reset();
  attach_counts(*scene, image);
  return scene;
}

std::shared_ptr<Scene> ResultScenes::scene(const Changes& changes) {
  const bool has_several = result_.is_series() || result_.images() > 1;
  const size_t usual = result_.is_series() ? result_.images() - 1 : result_.images() / 2;
  const size_t image = has_several ? image_in(changes, result_.images()).value_or(usual) : 0;
  const auto placed = [&](std::shared_ptr<Scene> scene) {
    if (!has_several) return scene;
    scene->controls.images = result_.images();
    scene->controls.image = image;
    scene->controls.has_sum = false;
    return scene;
  };
  if (!scene_ || (has_several && scene_->controls.image != image)) {
    scene_.reset();
    scene_ = placed(stored_scene(image));
  }
  Changes refit = changes;
  if (has_several) refit.erase("image");
  is_refitted_ = data_ && !refit.empty();
  return is_refitted_ ? placed(data_->scene(changes_for(image, refit))) : scene_;
}

std::vector<Point> ResultScenes::trace(Quantity quantity, std::optional<Region> region) {
  std::vector<Point> points;
  if (is_refitted_ || result_.images() == 1 || !scene_->maps->has(quantity)) return points;
  const size_t most_images = std::clamp<size_t>((size_t{1} << 24U) / scene_->maps->pixels(), 20, 600);
  for (size_t image = 0; image < result_.images(); image += divide_up(result_.images(), most_images))
    points.push_back({static_cast<double>(image), mean_in(result_.read(image, quantity), quantity, region)});
  return points;
}

}  // namespace annflim
