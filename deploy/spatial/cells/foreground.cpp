#include "deploy/spatial/cells/cells.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "deploy/core/statistics.h"

namespace annflim {
namespace {

/// The root of Poisson counts has a sigma of 1/2, and a Gaussian of one pixel divides that by 2 sqrt(pi).
constexpr double kNoiseAtOnePixel = std::numbers::inv_sqrtpi / 4;
/// More smoothing would close the gaps between cells, and less would fray their edges.
constexpr double kWantedContrastToNoise = 14;
constexpr double kLeastContrastToNoise = 5;
/// Of the sample's photons. A brighter background is the dimmer part of the sample.
constexpr double kMostBackground = 0.6;

struct Classes {
  GreyImage roots;
  double sigma_px, threshold, background, foreground;

  Classes(const GreyImage& photons, double smoothing_px)
      : roots(gaussian_blur(photons, smoothing_px)), sigma_px(smoothing_px) {
    for (float& value : roots.values) value = std::sqrt(std::max(value, 0.0F));
    threshold = otsu_threshold(roots.values);
    std::vector<float> below;
    Moments above;
    for (const float value : roots.values) value > threshold ? above.add(value) : below.push_back(value);
    background = quantile(below, 0.5);
    foreground = above.mean();
  }

  double contrast() const { return foreground - background; }
  bool differ() const {
    return contrast() > kLeastContrastToNoise * kNoiseAtOnePixel / sigma_px &&
           std::pow(background / foreground, 2) < kMostBackground;
  }
};

/// A gap among cells is as dark as the background, and has corners. A nucleus is round, or brighter.
void fill_holes(const Classes& classes, GreyImage& mask) {
  struct Hole {
    double pixels = 0;
    float radius_px = 0;
    float darkest = INFINITY;
    bool is_open = false;
  };
  GreyImage outside = mask;
  for (float& value : outside.values) value = 1 - value;
  const std::vector<uint32_t> labels = connected_components(outside);
  const GreyImage depth = distance_transform(outside);
  std::vector<Hole> holes(std::ranges::max(labels) + 1);
  for (size_t pixel = 0; pixel < labels.size(); ++pixel) {
    Hole& hole = holes[labels[pixel]];
    int neighbours = 0;
    mask.for_each_neighbour(pixel, [&](size_t /*other*/) { ++neighbours; });
    hole = {hole.pixels + 1, std::max(hole.radius_px, depth.values[pixel]),
            std::min(hole.darkest, classes.roots.values[pixel]), hole.is_open || neighbours < 4};
  }
  const double dark = std::lerp(classes.background, classes.threshold, 0.4);
  for (size_t pixel = 0; pixel < labels.size(); ++pixel) {
    const Hole& hole = holes[labels[pixel]];
    const bool is_round = hole.pixels < 2 * std::numbers::pi * hole.radius_px * hole.radius_px;
    if (!hole.is_open && (is_round || hole.darkest > dark)) mask.values[pixel] = 1;
  }
}

}  // namespace

std::optional<GreyImage> find_foreground(GreyImage photons, std::optional<double> cell_diameter_px) {
  lower_hot_pixels(photons);
  const double wanted_px = kWantedContrastToNoise * kNoiseAtOnePixel / Classes(photons, 2).contrast();
  if (!std::isfinite(wanted_px)) return std::nullopt;
  const Classes classes(photons, std::max(std::clamp(wanted_px, 0.8, 6.0), cell_diameter_px.value_or(0) / 25));
  if (!classes.differ()) return std::nullopt;
  GreyImage mask = classes.roots;
  for (float& value : mask.values) value = value > classes.threshold ? 1 : 0;
  fill_holes(classes, mask);
  return mask;
}

}  // namespace annflim
