// Cells without gaps: each dim nucleus is the seed of one, and they grow until they meet, mostly at their borders.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>

#include "deploy/core/statistics.h"
#include "deploy/spatial/cells/cells.h"

namespace annflim {
namespace {

/// A round nucleus of half the cytoplasm's brightness has a depth of 0.54.
constexpr double kLeastDepth = 0.25;
constexpr double kLeastSigmasOfDepth = 4;
constexpr double kLeastOfUsualDepth = 0.45;
/// Of a blob's two curvatures. A border has only one.
constexpr double kLeastRoundness = 0.25;
constexpr Interval kScalesPx{2, 23};
constexpr size_t kLeastNuclei = 4;
constexpr double kLeastNuclearArea = 0.03;
/// A sample that covers this much may be a layer, and a piece that is so wide may be a colony.
constexpr double kCoverOfLayer = 0.5;
constexpr double kWidthOfColonyPx = 50;
/// Of a layer's usual brightness. What is darker is a gap.
constexpr double kBrightnessOfGap = 0.2;
/// A border that is a tenth darker than its surroundings costs a path this many pixels more, for each of its own.
constexpr float kCostOfTenthDarker = 1.5F;

struct Nuclei {
  double scale_px = 0;  ///< Their radius over the root of 2.
  std::vector<std::pair<float, size_t>> depths_and_pixels;

  double strength() const {
    double sum = 0;
    for (const auto& [depth, pixel] : depths_and_pixels) sum += std::pow(depth * scale_px, 2);
    return sum;
  }
};

/// Blobs by the scale-normalised determinant of the Hessian.
Nuclei dark_blobs(const GreyImage& photons, const GreyImage& sample, double brightness, double scale_px) {
  const GreyImage smooth = gaussian_blur(photons, scale_px);
  const size_t width = smooth.width;
  const double least =
      std::max(kLeastDepth, kLeastSigmasOfDepth / (scale_px * std::sqrt(2 * std::numbers::pi * brightness)));
  std::vector<std::pair<float, size_t>> candidates;
  for (size_t y = 0; y < smooth.height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      const auto at = [&](ptrdiff_t right, ptrdiff_t down) {
        return smooth.values[(y + down < smooth.height ? y + down : y) * width + (x + right < width ? x + right : x)];
      };
      const double along = at(-1, 0) + at(1, 0) - 2 * at(0, 0);
      const double across = at(0, -1) + at(0, 1) - 2 * at(0, 0);
      const double twist = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4;
      const double determinant = along * across - twist * twist;
      if (along <= 0 || sample.values[y * width + x] == 0 ||
          determinant <= kLeastRoundness * std::pow((along + across) / (1 + kLeastRoundness), 2))
        continue;
      const double depth = 2 * scale_px * scale_px * std::sqrt(determinant) / (at(0, 0) + 0.05 * brightness);
      if (depth > least) candidates.emplace_back(depth, y * width + x);
    }
  }
  std::ranges::sort(candidates, std::greater());
  Nuclei nuclei{scale_px};
  std::vector<bool> is_taken(smooth.values.size());
  const auto reach = static_cast<ptrdiff_t>(2.5 * scale_px);
  for (const auto& [depth, pixel] : candidates) {
    if (is_taken[pixel]) continue;
    nuclei.depths_and_pixels.emplace_back(depth, pixel);
    for (ptrdiff_t down = -reach; down <= reach; ++down) {
      for (ptrdiff_t right = -reach; right <= reach; ++right) {
        if (right * right + down * down <= reach * reach && pixel / width + down < smooth.height &&
            pixel % width + right < width)
          is_taken[pixel + down * width + right] = true;
      }
    }
  }
  if (candidates.empty()) return nuclei;
  const float usual = nuclei.depths_and_pixels[nuclei.depths_and_pixels.size() / 3].first;
  std::erase_if(nuclei.depths_and_pixels, [&](const auto& blob) { return blob.first < kLeastOfUsualDepth * usual; });
  return nuclei;
}

/// Each pixel of the sample goes to the nucleus with the least geodesic distance, by Dijkstra's algorithm.
Cells grow_from(Nuclei nuclei, const GreyImage& photons, const GreyImage& sample) {
  const GreyImage fine = gaussian_blur(photons, std::max(nuclei.scale_px / 4, 1.0));
  const GreyImage coarse = gaussian_blur(photons, nuclei.scale_px);
  const size_t width = photons.width;
  Cells cells{{photons.height, width, std::vector<uint32_t>(photons.values.size())}, 0, 0, true};
  std::vector<float> distances(photons.values.size(), INFINITY);
  std::priority_queue<std::pair<float, size_t>, std::vector<std::pair<float, size_t>>, std::greater<>> open;
  std::ranges::sort(nuclei.depths_and_pixels, {}, [](const auto& blob) { return blob.second; });
  for (const auto& [depth, pixel] : nuclei.depths_and_pixels) {
    cells.image.labels[pixel] = static_cast<uint32_t>(++cells.count);
    open.emplace(distances[pixel] = 0, pixel);
  }
  while (!open.empty()) {
    const auto [distance, pixel] = open.top();
    open.pop();
    if (distance > distances[pixel]) continue;
    // The nucleus itself is dark too.
    const float darkness =
        distance > 2 * nuclei.scale_px ? std::max(1 - fine.values[pixel] / (coarse.values[pixel] + 1e-6F), 0.0F) : 0;
    for (const auto& [right, down] : {std::pair(-1, -1), {0, -1}, {1, -1}, {-1, 0}, {1, 0}, {-1, 1}, {0, 1}, {1, 1}}) {
      const size_t other = pixel + down * width + right;
      if (pixel / width + down >= photons.height || pixel % width + right >= width || sample.values[other] == 0)
        continue;
      const float further = distance + (right != 0 && down != 0 ? std::numbers::sqrt2_v<float> : 1) *
                                           (1 + 10 * kCostOfTenthDarker * darkness * darkness / (darkness + 0.1F));
      if (further >= distances[other]) continue;
      cells.image.labels[other] = cells.image.labels[pixel];
      open.emplace(distances[other] = further, other);
    }
  }
  const auto covered = static_cast<double>(std::ssize(cells.image.labels) - std::ranges::count(cells.image.labels, 0));
  cells.diameter_px = 2 * std::sqrt(covered / static_cast<double>(cells.count) / std::numbers::pi);
  return cells;
}

double area_of(const GreyImage& mask) {
  return static_cast<double>(std::ssize(mask.values) - std::ranges::count(mask.values, 0));
}

}  // namespace

Cells find_cells(const GreyImage& photons, const std::optional<GreyImage>& foreground,
                 std::optional<double> diameter_px, std::optional<bool> by_nuclei) {
  const size_t pixels = photons.values.size();
  Cells pieces{{photons.height, photons.width, std::vector<uint32_t>(pixels)}, 0, diameter_px.value_or(0)};
  if (foreground && by_nuclei != true) pieces = split_into_cells(*foreground, diameter_px);
  GreyImage sample = foreground.value_or(GreyImage{photons.height, photons.width, std::vector<float>(pixels, 1)});
  const bool is_layer = area_of(sample) > kCoverOfLayer * static_cast<double>(pixels);
  if (!by_nuclei.value_or(is_layer || (!diameter_px && pieces.diameter_px > kWidthOfColonyPx))) return pieces;

  GreyImage even = photons;
  lower_hot_pixels(even);
  Moments bright;
  for (size_t pixel = 0; pixel < pixels; ++pixel) bright.add(sample.values[pixel] != 0 ? even.values[pixel] : NAN);
  if (!(bright.mean() > 0)) return pieces;
  if (is_layer) {
    const GreyImage smooth = gaussian_blur(even, 2);
    for (size_t pixel = 0; pixel < pixels; ++pixel)
      sample.values[pixel] += smooth.values[pixel] > kBrightnessOfGap * bright.mean() ? 1.0F : 0.0F;
  }
  const Interval scales_px = diameter_px ? Interval{std::max(*diameter_px / 14, 1.5), *diameter_px / 3.5} : kScalesPx;
  Nuclei nuclei;
  for (int step = 0; step < 8; ++step) {
    const double scale_px = scales_px.low * std::pow(std::numbers::sqrt2, step);
    if (scale_px > std::min(scales_px.high, static_cast<double>(std::min(photons.height, photons.width)) / 12)) break;
    nuclei = std::ranges::max(nuclei, dark_blobs(even, sample, bright.mean(), scale_px), {}, &Nuclei::strength);
  }
  const size_t count = nuclei.depths_and_pixels.size();
  const double nuclear_area = 2 * std::numbers::pi * nuclei.scale_px * nuclei.scale_px * static_cast<double>(count);
  const bool tell_more = count >= kLeastNuclei && nuclear_area > kLeastNuclearArea * area_of(sample) &&
                         static_cast<double>(count) >= (is_layer ? 0.7 : 2) * static_cast<double>(pieces.count);
  return count > 0 && by_nuclei.value_or(tell_more) ? grow_from(std::move(nuclei), even, sample) : pieces;
}

}  // namespace annflim
