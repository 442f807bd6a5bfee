#include "deploy/io/regions/label_files.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

namespace annflim {
namespace {

constexpr size_t kMostCrossings = size_t{1} << 24U;
constexpr size_t kMostOverlap = 8;

struct Area {
  uint32_t label;
  std::vector<IndexRange> runs;  ///< Of pixels.
  size_t pixels = 0;
  bool is_cut = false;  ///< By the image's edge.
};

/// Scan conversion by the even-odd rule. `crossings_left` bounds the work.
Area area_of(const Outline& outline, const CubeInfo& data, size_t& crossings_left, const std::string& file_name) {
  const auto edge_at = [](double place, size_t size) {
    return static_cast<size_t>(std::clamp(std::floor(place + 0.5), 0.0, static_cast<double>(size)));
  };
  Area area{};
  std::vector<std::pair<size_t, size_t>> crossings;
  for (const std::vector<Point>& ring : outline.rings) {
    for (size_t k = 0; k < ring.size(); ++k) {
      const auto [top, bottom] = std::ranges::minmax(ring[k], ring[(k + 1) % ring.size()], {}, &Point::y);
      area.is_cut |= !Interval{-1, static_cast<double>(data.width + 1)}.contains(ring[k].x) ||
                     !Interval{-1, static_cast<double>(data.height + 1)}.contains(ring[k].y);
      for (size_t y = edge_at(top.y, data.height); y < edge_at(bottom.y, data.height); ++y) {
        if (crossings_left-- == 0)
          bad_data("the borders in {} are longer than the limit of {} pixels", file_name, kMostCrossings);
        const double x = std::lerp(top.x, bottom.x, (static_cast<double>(y) + 0.5 - top.y) / (bottom.y - top.y));
        crossings.emplace_back(y, edge_at(x, data.width));
      }
    }
  }
  std::ranges::sort(crossings);
  for (size_t k = 0; k + 1 < crossings.size(); k += 2) {
    const size_t row = crossings[k].first * data.width;
    area.pixels += area.runs.emplace_back(IndexRange{row + crossings[k].second, row + crossings[k + 1].second}).size();
  }
  return area;
}

}  // namespace

LabelImage rasterise(std::span<const DrawnRegion> regions, const CubeInfo& data, size_t plane,
                     const std::string& file_name, Log& log) {
  LabelImage image{data.height, data.width, std::vector<uint32_t>(data.pixels())};
  std::vector<Area> areas;
  size_t crossings_left = kMostCrossings;
  size_t pixels = 0;
  std::set<size_t> frames{0};
  for (const auto& [outline, own_plane, frame] : regions) {
    frames.insert(frame);
    image.names.push_back(outline.name);
    if (data.planes > 1 && own_plane > data.planes)
      bad_data("{}: {:?} was drawn on slice {}, but the data have {} planes", file_name, outline.name, own_plane,
               data.planes);
    if (data.planes > 1 && own_plane > 0 && own_plane != plane + 1) continue;
    Area& area = areas.emplace_back(area_of(outline, data, crossings_left, file_name));
    area.label = static_cast<uint32_t>(image.names.size());
    if (area.pixels == 0 && area.is_cut)
      bad_data("{}: {:?} lies outside the image of {} x {} pixels; was it drawn on another?", file_name, outline.name,
               data.height, data.width);
    if (area.pixels == 0) log.diagnose("empty_region", file_name, outline.name);
    pixels += area.pixels;
    if (pixels > kMostOverlap * data.pixels())
      bad_data("the regions in {} cover the image more often than the limit of {} times", file_name, kMostOverlap);
  }
  if (frames.size() > 2) log.diagnose("regions_of_frames", file_name, frames.size() - 1);
  if (const auto cut = std::ranges::count_if(areas, &Area::is_cut); cut > 0)
    log.diagnose("regions_cut_off", file_name, cut, data.height, data.width);

  std::ranges::stable_sort(areas, std::greater(), &Area::pixels);
  for (const Area& area : areas) {
    for (const IndexRange run : area.runs) {
      for (size_t pixel = run.begin; pixel < run.end; ++pixel) {
        if (const uint32_t under = std::exchange(image.labels[pixel], area.label))
          image.shared.emplace_back(pixel, under);
      }
    }
  }
  std::ranges::sort(image.shared);
  if (!image.shared.empty())
    log.note("{}: some regions overlap; the tables count those pixels in each, and the maps in the smaller", file_name);
  return image;
}

}  // namespace annflim
