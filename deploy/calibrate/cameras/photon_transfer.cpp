#include "deploy/calibrate/cameras/photon_transfer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

struct NoiseAtLevel {
  double level, variance, values;
};

/// In groups of equal size. What follows a square's own decay is a difference in brightness, and is taken out.
std::vector<NoiseAtLevel> noise_by_level(const PixelSquares& squares, double offset) {
  constexpr size_t kGroups = 12;
  constexpr size_t kFewestInGroup = 30;
  constexpr size_t kFewestForEdges = 48;
  // Noise hardly ever reaches so many variances, but hot pixels and edges do.
  constexpr double kOutlier = 14;
  std::vector<std::pair<double, double>> points;
  for (size_t first = 0; first < squares.levels.size(); first += squares.bins) {
    const auto light = [&](size_t bin) { return std::max(squares.levels[first + bin] - offset, 0.0); };
    double total = 0;
    for (size_t bin = 0; bin < squares.bins; ++bin) total += light(bin);
    const double brighter =
        std::accumulate(&squares.differences[first], &squares.differences[first] + squares.bins, 0.0);
    const std::span<const double> levels = std::span(squares.levels).subspan(first, squares.bins);
    const double height = std::ranges::max(levels) - std::ranges::min(levels);
    // Each pixel may have its own delay, which shows on a steep edge.
    const auto is_on_edge = [&](size_t bin) {
      return levels.size() >= kFewestForEdges &&
             std::abs(levels[(bin + 2) % levels.size()] - levels[(bin + levels.size() - 2) % levels.size()]) >
                 height / 6;
    };
    for (size_t bin = 0; bin < squares.bins && total > 0; ++bin) {
      if (const double share = light(bin) / total; share < 0.9 && !is_on_edge(bin))
        points.emplace_back(squares.levels[first + bin],
                            std::pow(squares.differences[first + bin] - share * brighter, 2) / (1 - share));
    }
  }
  std::ranges::sort(points, {}, [](const auto& point) { return point.first; });
  std::vector<NoiseAtLevel> groups;
  const size_t each = points.size() / kGroups;
  for (size_t group = 0; group < kGroups && each >= kFewestInGroup; ++group) {
    const auto own = std::span(points).subspan(group * each, each);
    std::ranges::nth_element(own, own.begin() + static_cast<ptrdiff_t>(each / 2), {},
                             [](const auto& point) { return point.second; });
    // Twice the median is near the mean, and no outlier moves it.
    NoiseAtLevel noise{0, 2 * own[each / 2].second, static_cast<double>(each)};
    for (int round = 0; round < 5; ++round) {
      Moments levels;
      Moments variances;
      for (const auto& [level, square] : own) {
        if (square > kOutlier * noise.variance + 4) continue;
        levels.add(level);
        variances.add(square);
      }
      std::tie(noise.level, noise.variance) = std::tuple(levels.mean(), variances.mean());
    }
    if (noise.variance > 0) groups.push_back(noise);
  }
  return groups;
}

/// By weighted least squares, with sigmas that grow with the misfit.
struct StraightLine {
  double slope, slope_sigma, mean_x, mean_y, mean_y_sigma;

  explicit StraightLine(std::span<const NoiseAtLevel> points) {
    const auto sum = [&](auto term) {
      return std::accumulate(points.begin(), points.end(), 0.0, [&](double total, const NoiseAtLevel& point) {
        return total + point.values / (2 * point.variance * point.variance) * term(point.level, point.variance);
      });
    };
    const double weight = sum([](double, double) { return 1.0; });
    mean_x = sum([](double x, double) { return x; }) / weight;
    mean_y = sum([](double, double y) { return y; }) / weight;
    const double spread = sum([&](double x, double) { return (x - mean_x) * (x - mean_x); });
    slope = sum([&](double x, double y) { return (x - mean_x) * y; }) / spread;
    const double chi_square = sum([&](double x, double y) { return std::pow(y - mean_y - slope * (x - mean_x), 2); });
    const double misfit = std::max(chi_square / static_cast<double>(points.size() - 2), 1.0);
    slope_sigma = std::sqrt(misfit / spread);
    mean_y_sigma = std::sqrt(misfit / weight);
  }
};

}  // namespace

PixelSquares PixelSquares::of(Cube& cube) {
  constexpr size_t kMostValues = 60'000;
  const CubeInfo& info = cube.info();
  PixelSquares squares{.bins = info.bins, .least = INFINITY};
  if (info.width < 2 || info.height < 2) return squares;
  const size_t wanted = std::max<size_t>(kMostValues / info.bins, 256);
  const auto step =
      static_cast<size_t>(std::ceil(std::sqrt(static_cast<double>(info.pixels()) / static_cast<double>(4 * wanted))));
  Moments below_zero;
  Buffer buffer;
  for (size_t y = 0; y + 1 < info.height; y += 2 * step) {
    cube.rows({y, y + 2}, buffer).visit([&](const auto* values) {
      for (size_t x = 0; x + 1 < info.width; x += 2 * step) {
        for (size_t at = x * info.bins; at < (x + 1) * info.bins; ++at) {
          const auto value = [&](size_t pixel) { return static_cast<double>(values[at + pixel * info.bins]); };
          const std::array four{value(0), value(1), value(info.width), value(info.width + 1)};
          squares.levels.push_back((four[0] + four[1] + four[2] + four[3]) / 4);
          squares.differences.push_back((four[0] - four[1] - four[2] + four[3]) / 2);
          squares.least = std::min(squares.least, std::ranges::min(four));
          squares.most = std::max(squares.most, std::ranges::max(four));
          squares.are_whole &= four[0] == std::floor(four[0]);
          if (four[0] < 0) below_zero.add(four[0] * four[0]);
        }
      }
    });
  }
  squares.mean_square_below_zero = below_zero.count() > 0 ? below_zero.mean() : 0;
  return squares;
}

std::optional<PhotonTransfer> fit_photon_transfer(const PixelSquares& squares, std::optional<double> offset) {
  std::optional<PhotonTransfer> found;
  for (int round = 0; round < (offset ? 1 : 3); ++round) {
    std::vector<NoiseAtLevel> groups =
        noise_by_level(squares, offset.value_or(found ? std::min(found->offset, squares.least) : squares.least));
    if (groups.size() < 6) return std::nullopt;
    const StraightLine line(groups);
    if (!(line.slope > threshold::kSigmas * line.slope_sigma)) {
      if (!offset || !(line.mean_x > *offset)) return std::nullopt;
      return {{line.mean_y / (line.mean_x - *offset), line.mean_y_sigma / (line.mean_x - *offset), *offset, 0}};
    }
    const double reach = line.mean_y / line.slope;
    found = {line.slope, line.slope_sigma, offset.value_or(line.mean_x - reach),
             offset ? 0 : std::hypot(line.mean_y_sigma, reach * line.slope_sigma) / line.slope};
  }
  return found;
}

std::optional<double> find_binary_frames(const PixelSquares& squares) {
  std::vector<NoiseAtLevel> groups = noise_by_level(squares, 0);
  if (!squares.are_whole || groups.empty()) return std::nullopt;
  const auto is_dim = [half = groups.back().level / 2](const NoiseAtLevel& group) { return group.level < half; };
  // A gain below 1 would lower the noise of dim values too.
  const auto is_poisson = [&](const NoiseAtLevel& group) {
    return is_dim(group) && group.variance > (1 - threshold::kCountingGain) * group.level;
  };
  if (std::ranges::none_of(groups, is_poisson)) return std::nullopt;
  // Lower groups hold a gate's flanks, where each pixel's own delay adds to the noise.
  std::erase_if(groups, [top = groups.back().level](const NoiseAtLevel& group) { return group.level < 0.9 * top; });
  // The variance over the mean falls from 1 to 0 as the count nears the frames.
  double lacking = 0;
  double information = 0;
  for (const auto& [level, variance, values] : groups) {
    lacking += values / 2 * level * (1 - variance / level);
    information += values / 2 * level * level;
  }
  const double frames = information / lacking;
  const bool is_clear = lacking > threshold::kSigmas * std::sqrt(information) &&
                        groups.back().level > threshold::kBinaryOccupancy * frames;
  return is_clear && frames > 0.9 * squares.most ? std::optional(std::max(std::round(frames), squares.most))
                                                 : std::nullopt;
}

}  // namespace annflim
