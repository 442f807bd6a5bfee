#include "deploy/spatial/outlines.h"
#include "deploy/io/regions/label_files.h"

#include <array>
#include <map>

namespace annflim {
namespace {

struct Place {
  ptrdiff_t x, y;

  Place operator+(Place step) const { return {x + step.x, y + step.y}; }
};

/// A pixel's sides, clockwise from the top: the way along each, and the corner that it starts at.
constexpr std::array<Place, 4> kAlong{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
constexpr std::array<Place, 4> kCorner{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};
constexpr unsigned left_of(unsigned side) { return (side + 3) % 4; }

}  // namespace

std::vector<Outline> trace_outlines(const LabelImage& image) {
  const auto width = static_cast<ptrdiff_t>(image.width);
  const auto label_at = [&](Place place) {
    const bool is_inside =
        place.x >= 0 && place.y >= 0 && place.x < width && static_cast<size_t>(place.y) < image.height;
    return is_inside ? image.labels[place.y * width + place.x] : 0;
  };
  std::vector<uint8_t> walked_sides(image.labels.size());
  // Crack following, with the region on the right.
  const auto walk = [&](Place at, unsigned side, uint32_t label) {
    std::vector<Point> ring;
    while ((walked_sides[at.y * width + at.x] >> side & 1U) == 0) {
      walked_sides[at.y * width + at.x] |= 1U << side;
      const Place ahead = at + kAlong[side];
      if (label_at(ahead) != label) {
        side = (side + 1) % 4;
      } else if (label_at(ahead + kAlong[left_of(side)]) == label) {
        side = left_of(side);
        at = ahead + kAlong[side];
      } else {
        at = ahead;
        continue;
      }
      ring.push_back({static_cast<double>(at.x + kCorner[side].x), static_cast<double>(at.y + kCorner[side].y)});
    }
    return ring;
  };

  std::map<uint32_t, Outline> by_label;
  for (ptrdiff_t pixel = 0; pixel < std::ssize(image.labels); ++pixel) {
    const Place place{pixel % width, pixel / width};
    const uint32_t label = image.labels[pixel];
    // Every ring runs along the top of some pixel.
    if (label != 0 && label_at(place + Place{0, -1}) != label && (walked_sides[pixel] & 1U) == 0)
      by_label[label].rings.push_back(walk(place, 0, label));
  }
  std::vector<Outline> outlines;
  outlines.reserve(by_label.size());
  for (auto& [label, outline] : by_label) outlines.push_back({std::to_string(label), std::move(outline.rings)});
  return outlines;
}

std::vector<Outline> outlines_of(const Labels& labels, size_t plane) {
  const auto image = labels.of_plane(plane).regions_image;
  if (!image) return {};
  std::vector<DrawnRegion> drawn = labels.sources().drawn_regions;
  if (const auto& path = labels.sources().regions; path && !labels.sources().tracks) {
    Log repeated;
    drawn = read_drawn_regions(*path, repeated);
  }
  std::vector<Outline> outlines;
  for (uint32_t label = 0; const DrawnRegion& region : drawn) {
    if (labels.is_left_out(++label)) continue;
    if (region.plane == 0 || region.plane == plane + 1 || labels.planes() == 1) outlines.push_back(region.outline);
  }
  if (!drawn.empty()) return outlines;
  outlines = trace_outlines(*image);
  for (Outline& outline : outlines) outline.name = image->name_of(std::stoul(outline.name));
  return outlines;
}

}  // namespace annflim
