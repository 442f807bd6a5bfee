#include "deploy/viewer/scenes/live_scenes.h"

#include "deploy/io/photon_cube.h"
#include "deploy/viewer/fit_flags.h"

namespace annflim {
namespace {

constexpr size_t kMostTracePoints = 1800;

}  // namespace

void LiveScenes::record(const LiveImage& image) {
  const std::scoped_lock lock(mutex_);
  const auto extend = [&](std::deque<Point>& points, std::optional<Region> region) {
    const auto index = static_cast<double>(image.index);
    if (!points.empty() && points.back().x == index) points.pop_back();
    points.push_back({index, mean_in(image.fit->maps, quantity_, region)});
    if (points.size() > kMostTracePoints) points.pop_front();
  };
  extend(whole_trace_, std::nullopt);
  if (region_) extend(region_trace_, region_);
}

void LiveScenes::offer(const LiveImage& image, const Watch& watch, const Log& log) {
  if (!watch.has_ended()) {
    const std::scoped_lock lock(mutex_);
    // Copying the counts takes time, so it is done seldom while no page is looking.
    if (image.fit == offered_ || Clock::now() - offered_at_ < std::chrono::milliseconds(is_taken_ ? 100 : 1000)) return;
  }
  offered_ = image.fit;
  offered_at_ = Clock::now();
  Analysis& analysis = watch.analysis();
  const char* state = watch.has_ended() ? "Ended"
                      : image.is_behind ? "Behind the instrument: displays are skipped, but no photon"
                                        : "Live";
  auto scene = std::make_shared<Scene>(
      Scene{.input = input_,
            .title = image.summary.title,
            .status = fmt::format("{}. Image {}, of frames {}:{}; {}", state, image.index, image.frames.begin,
                                  image.frames.end, pixels_in_words(image.summary)),
            .maps = {image.fit, &image.fit->maps},
            .pixel_size_um = analysis.source().info().pixel_size_um,
            .warnings = log.warnings(),
            .notes = log.notes(),
            .counts = SceneCounts(snapshot_of(analysis.source().cube()), analysis, *image.fit),
            .is_stored = true});
  scene->take_phasors(analysis);
  if (!std::filesystem::is_directory(input_)) scene->fit_flags = for_live_image(analysis, image.frames);

  const std::scoped_lock lock(mutex_);
  scene_.swap(scene);
  is_taken_ = false;
  ++version_;
}

std::shared_ptr<Scene> LiveScenes::scene(const Changes& /*changes*/) {
  const std::scoped_lock lock(mutex_);
  is_taken_ = true;
  return scene_;
}

std::vector<Point> LiveScenes::trace(Quantity quantity, std::optional<Region> region) {
  const std::scoped_lock lock(mutex_);
  if (quantity != quantity_) whole_trace_.clear();
  if (quantity != quantity_ || (region && region != region_)) region_trace_.clear();
  quantity_ = quantity;
  if (region) region_ = region;
  const std::deque<Point>& points = region ? region_trace_ : whole_trace_;
  return {points.begin(), points.end()};
}

std::optional<size_t> LiveScenes::version() {
  const std::scoped_lock lock(mutex_);
  return version_;
}

}  // namespace annflim
