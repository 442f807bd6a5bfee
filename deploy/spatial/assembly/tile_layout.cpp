#include <algorithm>
#include <cmath>

#include "deploy/core/dense_algebra.h"
#include "deploy/spatial/assembly/joined_files.h"

namespace annflim {
namespace {

/// How far a stage may be off, as a fraction of a tile's side and at least in pixels.
constexpr double kStageError = 0.04;
constexpr double kLeastReachPx = 10;
/// Smoothed pixels are not independent: so many count as one.
constexpr double kPixelsInGrain = 12;
constexpr double kLeastSigmasOfSeam = 4;
constexpr double kLeastCorrelation = 0.5;
constexpr double kMostResidualPx = 1.5;
/// Of a stage position against a seam's. It holds tiles without a seam in their places.
constexpr double kWeightOfStage = 1e-4;

struct Seam {
  size_t first, second;
  Point step;  ///< From the first tile to the second.
};

/// Without the noise of single pixels, and without the vignetting that each tile has at its edges.
GreyImage band_passed(GreyImage image) {
  lower_hot_pixels(image);
  image = gaussian_blur(std::move(image), 1);
  for (float& value : image.values) value = std::sqrt(std::max(value, 0.0F));
  const GreyImage slow = gaussian_blur(image, std::max(static_cast<double>(image.width) / 16, 8.0));
  std::ranges::transform(image.values, slow.values, image.values.begin(), std::minus());
  return image;
}

struct Seams {
  size_t overlaps = 0;
  std::vector<Seam> found;
};

Seams find_seams(std::span<const GreyImage> tiles, std::span<const Point> places) {
  const Point size{static_cast<double>(tiles[0].width), static_cast<double>(tiles[0].height)};
  const double reach_px = std::max(kStageError * std::max(size.x, size.y), kLeastReachPx);
  Seams seams;
  for (size_t first = 0; first < tiles.size(); ++first) {
    for (size_t second = first + 1; second < tiles.size(); ++second) {
      const Point back{places[first].x - places[second].x, places[first].y - places[second].y};
      const Point shared{1 - std::abs(back.x) / size.x, 1 - std::abs(back.y) / size.y};
      // Tiles that meet at a corner share too little.
      if (std::min(shared.x, shared.y) <= 0 || std::max(shared.x, shared.y) < 0.4) continue;
      ++seams.overlaps;
      const Correlation rough =
          search_correlation(tiles[first], tiles[second], nearest_pixel(back), nearest_pixel({reach_px, reach_px}), 2);
      const auto [best, offset] = climb_correlation(tiles[first], tiles[second], rough.offset);
      if (best.pearson > kLeastCorrelation &&
          best.pearson * std::sqrt(best.pixels / kPixelsInGrain) > kLeastSigmasOfSeam &&
          std::max(std::abs(offset.x - back.x), std::abs(offset.y - back.y)) < reach_px + 2)
        seams.found.push_back({first, second, {-offset.x, -offset.y}});
    }
  }
  return seams;
}

/// The places that agree best with all seams, by least squares.
std::vector<Point> solve_places(std::span<const Point> stage, std::span<const Seam> seams) {
  const size_t count = stage.size();
  std::vector<double> matrix(count * count);
  std::vector<double> right(2 * count);
  for (size_t tile = 0; tile < count; ++tile) {
    matrix[tile * count + tile] = kWeightOfStage;
    right[tile] = kWeightOfStage * stage[tile].x;
    right[count + tile] = kWeightOfStage * stage[tile].y;
  }
  for (const auto& [first, second, step] : seams) {
    for (const auto& [own, other, sign] : {std::tuple(first, second, -1.0), {second, first, 1.0}}) {
      ++matrix[own * count + own];
      --matrix[own * count + other];
      right[own] += sign * step.x;
      right[count + own] += sign * step.y;
    }
  }
  const std::vector<double> solved = solve_positive(matrix, right);
  std::vector<Point> places(count);
  for (size_t tile = 0; tile < count; ++tile)
    places[tile] = {solved[tile] - solved[0], solved[count + tile] - solved[count]};
  return places;
}

/// Drops those that contradict the others.
std::vector<Point> places_of_agreeing(std::span<const Point> stage, std::vector<Seam>& seams) {
  for (;;) {
    std::vector<Point> places = solve_places(stage, seams);
    const auto residual_px = [&](const Seam& seam) {
      return std::hypot(places[seam.second].x - places[seam.first].x - seam.step.x,
                        places[seam.second].y - places[seam.first].y - seam.step.y);
    };
    const auto worst = std::ranges::max_element(seams, {}, residual_px);
    if (worst == seams.end() || residual_px(*worst) < kMostResidualPx) return places;
    seams.erase(worst);
  }
}

}  // namespace

TileLayout place_tiles(std::vector<GreyImage> tiles, std::span<const Point> stage_px, Log& log) {
  for (GreyImage& tile : tiles) tile = band_passed(std::move(tile));
  std::vector<Point> stage(stage_px.begin(), stage_px.end());
  Seams seams = find_seams(tiles, stage);
  // A stage's axes may run against those of its images.
  for (const Point sign : {Point{1, -1}, Point{-1, 1}, Point{-1, -1}}) {
    if (4 * seams.found.size() >= 3 * seams.overlaps) break;
    std::vector<Point> turned(stage.size());
    std::ranges::transform(stage_px, turned.begin(),
                           [&](Point place) { return Point{sign.x * place.x, sign.y * place.y}; });
    Seams other = find_seams(tiles, turned);
    if (2 * other.found.size() <= std::max(other.overlaps, 3 * seams.found.size())) continue;
    log.note("the stage's {} runs against the images', which the overlap shows", sign.x > 0   ? "y"
                                                                                 : sign.y > 0 ? "x"
                                                                                              : "x and y each");
    seams = std::move(other);
    stage = std::move(turned);
  }
  const std::vector<Point> places = places_of_agreeing(stage, seams.found);
  log.diagnose_if(2 * seams.found.size() < seams.overlaps, "mosaic_seams", tiles.size(), seams.found.size(),
                  seams.overlaps);

  TileLayout layout(places.size());
  std::ranges::transform(places, layout.begin(), nearest_pixel);
  const PixelOffset corner{std::ranges::min(layout, {}, &PixelOffset::x).x,
                           std::ranges::min(layout, {}, &PixelOffset::y).y};
  for (PixelOffset& place : layout) place = {place.x - corner.x, place.y - corner.y};
  return layout;
}

}  // namespace annflim
