#include "deploy/spatial/cells/cells.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "deploy/core/outline.h"
#include "deploy/core/statistics.h"

namespace annflim {
namespace {

/// A neck is cut if it is this much narrower than the cell beside it, whose radius counts as kRoughnessPx larger.
constexpr float kLeastNarrowing = 0.06F;
constexpr float kRoughnessPx = 4;
/// Fractions of a cell's area. A speck is dropped, and a fragment joins its neighbour.
constexpr double kSpeck = 0.2;
constexpr double kFragmentOfGiven = 0.4;

/// See sprawl_of.
constexpr double kRound = 1.45;
constexpr double kClump = 1.8;

using Members = std::vector<std::vector<uint32_t>>;

Members members_of(const std::vector<uint32_t>& labels) {
  Members members(std::ranges::max(labels) + 1);
  for (uint32_t pixel = 0; pixel < labels.size(); ++pixel) {
    if (labels[pixel] != 0) members[labels[pixel]].push_back(pixel);
  }
  return members;
}

/// The median by pixels, which many specks do not move.
double typical_area(const Members& members) {
  std::vector<size_t> areas(members.size());
  std::ranges::transform(members, areas.begin(), std::ranges::size);
  std::ranges::sort(areas);
  std::vector<size_t> sums(areas.size());
  std::partial_sum(areas.begin(), areas.end(), sums.begin());
  return static_cast<double>(areas[std::ranges::lower_bound(sums, (sums.back() + 1) / 2) - sums.begin()]);
}

/// Each joins the neighbour with the longest common border, the smallest first.
void merge_fragments(const GreyImage& grid, double least_area, std::vector<uint32_t>& labels, Members& members) {
  std::vector<uint32_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t label) { return members[label].size(); });
  for (const uint32_t label : order) {
    if (static_cast<double>(members[label].size()) >= least_area) continue;
    std::map<uint32_t, size_t> borders;
    for (const uint32_t pixel : members[label])
      grid.for_each_neighbour(pixel, [&](size_t other) { ++borders[labels[other]]; });
    borders.erase(0);
    borders.erase(label);
    if (borders.empty()) continue;
    const uint32_t heir =
        std::ranges::max_element(borders, {}, [](const auto& border) { return border.second; })->first;
    for (const uint32_t pixel : members[label]) labels[members[heir].emplace_back(pixel)] = heir;
    members[label].clear();
  }
}

Point place_of(uint32_t pixel, size_t width) {
  const size_t y = pixel / width;
  return {static_cast<double>(pixel % width), static_cast<double>(y)};
}

Point centre_of(std::span<const uint32_t> pixels, size_t width) {
  Point sum{};
  for (const uint32_t pixel : pixels) sum = {sum.x + place_of(pixel, width).x, sum.y + place_of(pixel, width).y};
  return {sum.x / static_cast<double>(pixels.size()), sum.y / static_cast<double>(pixels.size())};
}

/// Recursive bisection across the principal axis.
void bisect(std::span<uint32_t> pixels, size_t parts, size_t width, Members& members) {
  if (parts < 2) return void(members.emplace_back(pixels.begin(), pixels.end()));
  const auto place = [&](uint32_t pixel) { return place_of(pixel, width); };
  const Point centre = centre_of(pixels, width);
  Point moments{};
  for (const uint32_t pixel : pixels) {
    const Point offset{place(pixel).x - centre.x, place(pixel).y - centre.y};
    moments = {moments.x + offset.x * offset.x - offset.y * offset.y, moments.y + 2 * offset.x * offset.y};
  }
  const double angle = std::atan2(moments.y, moments.x) / 2;
  const Point axis{std::cos(angle), std::sin(angle)};
  std::ranges::stable_sort(pixels, {},
                           [&](uint32_t pixel) { return place(pixel).x * axis.x + place(pixel).y * axis.y; });
  const size_t first = pixels.size() * (parts / 2) / parts;
  bisect(pixels.first(first), parts / 2, width, members);
  bisect(pixels.subspan(first), parts - parts / 2, width, members);
}

/// A few parts are then rounded by Lloyd's algorithm (k-means), which moves them into a clump's lobes.
Members divided(std::vector<uint32_t> pixels, size_t count, size_t width) {
  constexpr size_t kMostRounded = 30;
  Members parts;
  bisect(pixels, count, width, parts);
  for (int round = 0; count > 1 && count <= kMostRounded && round < 15; ++round) {
    std::vector<Point> centres;
    for (std::vector<uint32_t>& part : parts) centres.push_back(centre_of(std::exchange(part, {}), width));
    for (const uint32_t pixel : pixels) {
      const Point at = place_of(pixel, width);
      const auto distance = [&](Point centre) { return std::pow(centre.x - at.x, 2) + std::pow(centre.y - at.y, 2); };
      parts[std::ranges::min_element(centres, {}, distance) - centres.begin()].push_back(pixel);
    }
    std::erase(parts, std::vector<uint32_t>());
  }
  return parts;
}

/// Its area over that of the largest circle within it.
double sprawl_of(const std::vector<uint32_t>& piece, const GreyImage& distances) {
  float radius_px = 0;
  for (const uint32_t pixel : piece) radius_px = std::max(radius_px, distances.values[pixel]);
  return static_cast<double>(piece.size()) / (std::numbers::pi * radius_px * radius_px);
}

/// Their median area, where most pieces are round.
std::optional<double> area_of_round_cells(const Members& pieces, const GreyImage& distances) {
  std::vector<double> areas;
  for (const std::vector<uint32_t>& piece : pieces) {
    if (sprawl_of(piece, distances) < kRound) areas.push_back(static_cast<double>(piece.size()));
  }
  return areas.size() >= 3 && 2 * areas.size() > pieces.size() ? std::optional(quantile(areas, 0.5)) : std::nullopt;
}

}  // namespace

Cells split_into_cells(const GreyImage& foreground, std::optional<double> diameter_px) {
  const GreyImage distances = distance_transform(foreground);
  GreyImage heights = gaussian_blur(distances, 1);
  for (size_t pixel = 0; pixel < heights.values.size(); ++pixel)
    heights.values[pixel] = foreground.values[pixel] * std::log(heights.values[pixel] + kRoughnessPx);
  std::vector<uint32_t> labels = watershed(heights, kLeastNarrowing);
  Members pieces = members_of(labels);
  const double area = diameter_px ? std::numbers::pi / 4 * *diameter_px * *diameter_px : typical_area(pieces);
  merge_fragments(foreground, area * (diameter_px ? kFragmentOfGiven : kSpeck), labels, pieces);

  std::erase_if(pieces,
                [&](const std::vector<uint32_t>& piece) { return static_cast<double>(piece.size()) < kSpeck * area; });

  // Three cells that all touch have no neck. Among round cells, such a clump is known by its shape.
  const std::optional<double> known_area = diameter_px ? area : area_of_round_cells(pieces, distances);
  Members cells;
  for (std::vector<uint32_t>& piece : pieces) {
    double worth = known_area ? static_cast<double>(piece.size()) / *known_area : 1;
    if (!diameter_px)
      worth = sprawl_of(piece, distances) > kClump ? std::min(worth, 1.3 * sprawl_of(piece, distances)) : 1;
    std::ranges::move(divided(std::move(piece), static_cast<size_t>(worth + 0.3), foreground.width),
                      std::back_inserter(cells));
  }
  for (std::vector<uint32_t>& cell : cells) std::ranges::sort(cell);
  std::ranges::sort(cells);
  std::ranges::fill(labels, 0);
  for (uint32_t index = 0; index < cells.size(); ++index) {
    for (const uint32_t pixel : cells[index]) labels[pixel] = index + 1;
  }
  return {{foreground.height, foreground.width, std::move(labels)},
          cells.size(),
          2 * std::sqrt(known_area.value_or(area) / std::numbers::pi)};
}

}  // namespace annflim
