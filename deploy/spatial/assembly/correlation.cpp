#include "deploy/spatial/assembly/correlation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "deploy/core/count_sums.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {

Correlation correlate(const GreyImage& first, const GreyImage& second, PixelOffset offset) {
  constexpr ptrdiff_t kLeastSide = 4;
  constexpr ptrdiff_t kLanes = 8;
  const auto overlap = [](size_t of_first, size_t of_second, ptrdiff_t shift) {
    return std::pair(std::max<ptrdiff_t>(0, -shift),
                     std::min(static_cast<ptrdiff_t>(of_first), static_cast<ptrdiff_t>(of_second) - shift));
  };
  const auto [left, right] = overlap(first.width, second.width, offset.x);
  const auto [top, bottom] = overlap(first.height, second.height, offset.y);
  if (right - left < kLeastSide || bottom - top < kLeastSide) return {offset};

  std::array<double, 5> sums{};
  for (ptrdiff_t y = top; y < bottom; ++y) {
    const float* const a = &first.values[y * first.width + left];
    const float* const b = &second.values[(y + offset.y) * second.width + left + offset.x];
    // A sum for each lane, so that the compiler may use vectors.
    std::array<std::array<float, kLanes>, 5> lanes{};
    const auto add = [&](ptrdiff_t x, ptrdiff_t lane) {
      lanes[0][lane] += a[x];
      lanes[1][lane] += b[x];
      lanes[2][lane] += a[x] * a[x];
      lanes[3][lane] += b[x] * b[x];
      lanes[4][lane] += a[x] * b[x];
    };
    ptrdiff_t x = 0;
    for (; x + kLanes <= right - left; x += kLanes) {
      for (ptrdiff_t lane = 0; lane < kLanes; ++lane) add(x + lane, lane);
    }
    for (; x < right - left; ++x) add(x, 0);
    for (size_t k = 0; k < sums.size(); ++k) sums[k] += std::reduce(lanes[k].begin(), lanes[k].end());
  }
  const auto pixels = static_cast<double>((right - left) * (bottom - top));
  const auto [a, b, aa, bb, ab] = sums;
  const double spread_a = std::sqrt(aa - a * a / pixels);
  const double spread_b = std::sqrt(bb - b * b / pixels);
  if (!(spread_a > 1e-3 * std::sqrt(aa) && spread_b > 1e-3 * std::sqrt(bb))) return {offset};
  const double product = ab - a * b / pixels;
  return {offset, product / spread_a / spread_b, pixels, product / spread_a * std::sqrt(pixels) / b};
}

Correlation search_correlation(const GreyImage& first, const GreyImage& second, PixelOffset centre, PixelOffset reach,
                               ptrdiff_t step) {
  // A small overlap correlates well by chance.
  const auto evidence = [](const Correlation& own) { return own.pearson * std::sqrt(own.pixels); };
  Correlation best = correlate(first, second, centre);
  for (ptrdiff_t y = -reach.y; y <= reach.y; y += step) {
    for (ptrdiff_t x = -reach.x; x <= reach.x; x += step)
      best = std::ranges::max(best, correlate(first, second, {centre.x + x, centre.y + y}), {}, evidence);
  }
  return best;
}

CorrelationPeak climb_correlation(const GreyImage& first, const GreyImage& second, PixelOffset start) {
  constexpr int kMostSteps = 12;
  std::map<std::pair<ptrdiff_t, ptrdiff_t>, Correlation> known;
  const auto at = [&](ptrdiff_t x, ptrdiff_t y) {
    const auto [place, is_new] = known.try_emplace({x, y});
    return is_new ? place->second = correlate(first, second, {x, y}) : place->second;
  };
  Correlation best = at(start.x, start.y);
  for (int step = 0; step < kMostSteps; ++step) {
    const auto [x, y] = best.offset;
    best = std::ranges::max({best, at(x - 1, y), at(x + 1, y), at(x, y - 1), at(x, y + 1)}, {}, &Correlation::pearson);
    if (best.offset == PixelOffset{x, y}) break;
  }
  const auto vertex = [&](const Correlation& before, const Correlation& after) {
    const double bend = 2 * best.pearson - before.pearson - after.pearson;
    return bend > 0 ? std::clamp((after.pearson - before.pearson) / (2 * bend), -0.5, 0.5) : 0;
  };
  const auto [x, y] = best.offset;
  return {best,
          {static_cast<double>(x) + vertex(at(x - 1, y), at(x + 1, y)),
           static_cast<double>(y) + vertex(at(x, y - 1), at(x, y + 1))}};
}

PixelOffset nearest_pixel(Point offset) { return {std::lround(offset.x), std::lround(offset.y)}; }

GreyImage photons_of(Cube& cube) {
  const CubeInfo& info = cube.info();
  GreyImage image{info.height, info.width, std::vector<float>(info.pixels())};
  if (cube.lists_photons()) {
    cube.for_each_listed_band([&, code = PhotonCode(info.bins)](IndexRange rows, PhotonRows listed) {
      for (size_t y = rows.begin; y < rows.end; ++y) {
        for (const Photon photon : listed[y - rows.begin]) ++image.values[y * info.width + code.x_of(photon)];
      }
    });
    return image;
  }
  ThreadPool caller_only(1);
  for_each_band(cube, 0, caller_only,
                [&](const Band& band) { sum_bins(band.raw, {0, band.raw.bins}, &image.values[band.first_pixel]); });
  return image;
}

}  // namespace annflim
