#include "deploy/viewer/panels/outline_layer.h"

#include "deploy/core/json.h"
#include "deploy/spatial/outlines.h"

namespace annflim {
namespace {

Point place_in(const LabelImage& image, size_t pixel) {
  const size_t row = pixel / image.width;
  return {static_cast<double>(pixel % image.width), static_cast<double>(row)};
}

std::map<uint32_t, Point> centres_of(const LabelImage& image) {
  std::map<uint32_t, std::array<Moments, 2>> sums;
  for (size_t pixel = 0; pixel < image.labels.size(); ++pixel) {
    if (image.labels[pixel] == 0) continue;
    auto& [x, y] = sums[image.labels[pixel]];
    x.add(place_in(image, pixel).x);
    y.add(place_in(image, pixel).y);
  }
  std::map<uint32_t, Point> centres;
  for (const auto& [label, sum] : sums) centres[label] = {sum[0].mean(), sum[1].mean()};
  return centres;
}

/// By their names, each region's own pixel that is nearest to its centre.
std::map<std::string, Point> anchors_of(const LabelImage& image) {
  const std::map<uint32_t, Point> centres = centres_of(image);
  std::map<uint32_t, std::pair<double, size_t>> nearest;
  for (size_t pixel = 0; pixel < image.labels.size(); ++pixel) {
    const uint32_t label = image.labels[pixel];
    if (label == 0) continue;
    const Point place = place_in(image, pixel);
    const std::pair own(std::hypot(place.x - centres.at(label).x, place.y - centres.at(label).y), pixel);
    std::pair<double, size_t>& best = nearest.try_emplace(label, own).first->second;
    best = std::min(best, own);
  }
  std::map<std::string, Point> anchors;
  for (const auto& [label, best] : nearest) anchors[image.name_of(label)] = place_in(image, best.second);
  return anchors;
}

void add_point(Point point, Json& numbers) {
  for (const double number : {point.x, point.y}) numbers.push_back(std::round(1000 * number) / 1000);
}

}  // namespace

Json outlines_json(const Scene& scene) {
  Json json = Json::array();
  if (!scene.analysis) return json;
  const Source& source = scene.analysis->source();
  const PixelLabels labels = scene.channels->labels();
  if (!labels.are_regions_places || !labels.regions_image) return json;
  const bool is_tracked = scene.channels->frames && source.all_labels()->sources().tracks;
  const std::map<std::string, Point> anchors = anchors_of(*source.labels().regions_image);
  for (const Outline& outline :
       is_tracked ? trace_outlines(*labels.regions_image) : outlines_of(*source.all_labels(), source.planes()[0])) {
    const std::string name = is_tracked ? labels.regions_image->name_of(std::stoul(outline.name)) : outline.name;
    Json own{{"name", name}, {"rings", Json::array()}};
    for (const std::vector<Point>& ring : outline.rings) {
      Json& numbers = own["rings"].emplace_back(Json::array());
      for (const Point& corner : ring) add_point(corner, numbers);
    }
    if (anchors.contains(name)) add_point(anchors.at(name), own["anchor"]);
    json.push_back(std::move(own));
  }
  return json;
}

Json trails_json(const Scene& scene) {
  constexpr size_t kMostSteps = 24;
  Json json = Json::array();
  if (!scene.analysis || !scene.analysis->source().all_labels()->sources().tracks) return json;
  const Source& source = scene.analysis->source();
  const Labels& labels = *source.all_labels();
  const size_t last = scene.channels->frames
                          ? (scene.channels->frames->begin - source.frames().begin) / scene.channels->frames->size()
                          : labels.sources().tracks->images.size() - 1;
  const size_t step = divide_up(last + 1, kMostSteps);
  std::map<uint32_t, Json> trails;
  for (size_t image = last % step; image <= last; image += step) {
    for (const auto& [label, centre] : centres_of(*labels.of_image(source.planes()[0], image).regions_image))
      add_point({centre.x + 0.5, centre.y + 0.5}, trails[label]);
  }
  for (auto& [label, trail] : trails) json.push_back(std::move(trail));
  return json;
}

}  // namespace annflim
