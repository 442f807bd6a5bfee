#include "deploy/engine/pixels/pixel_flags.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "deploy/calibrate/tac_range.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/plan.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// The fraction of the photons in the quarter of the window from `first` on, less that of a flat decay.
double early_excess(std::span<const double> counts, size_t first) {
  const auto early = counts.subspan(first, std::min(counts.size() / 4, counts.size() - first));
  return std::reduce(early.begin(), early.end()) / std::reduce(counts.begin(), counts.end()) -
         static_cast<double>(early.size()) / static_cast<double>(counts.size());
}

double threshold_at(double level) { return level + threshold::kSigmas * std::sqrt(level); }

/// A fit can take much of the background for a long lifetime. The pixels below its threshold then show a higher level.
double level_shown(double level, std::span<const float> photons, std::span<const Status> flags) {
  constexpr int kRounds = 3;
  for (int round = 0; round < kRounds; ++round) {
    const double threshold = threshold_at(level);
    double sum = 0;
    double pixels = 0;
    for (size_t pixel = 0; pixel < flags.size(); ++pixel) {
      if ((flags[pixel] & status::kMasked) != 0 || photons[pixel] >= threshold) continue;
      sum += photons[pixel];
      ++pixels;
    }
    if (sum <= level * pixels) break;
    level = sum / pixels;
  }
  return level;
}

/// Nothing unless the fitted pixels below the threshold together show no decay.
std::optional<Result> without_pixels_below(double threshold, Result& fit, std::span<const float> photons, Cube& cube,
                                           const Plan& plan, ThreadPool& threads) {
  // Of the decay that brighter pixels show.
  constexpr double kMostContrast = 0.15;
  Maps& maps = fit.maps;
  const std::span<const Status> flags = maps.status();
  std::vector<Status> is_other(maps.pixels());
  for (size_t pixel = 0; pixel < is_other.size(); ++pixel)
    is_other[pixel] = (flags[pixel] & status::kNoEstimate) != 0 || photons[pixel] >= threshold ? 1 : 0;
  const auto dim_pixels = static_cast<size_t>(std::ranges::count(is_other, 0));
  if (100 * dim_pixels < fit.pooled_pixels || dim_pixels == fit.pooled_pixels) return std::nullopt;

  const std::vector<double> dim = pooled_decay(cube, threads, is_other);
  std::vector<double> bright(dim.size());
  std::ranges::transform(fit.decay, dim, bright.begin(),
                         [](double all, double part) { return std::max(all - part, 0.0); });
  const std::span<const double> of_bright = in_window(bright, plan.instrument);
  const size_t peak = find_peak(of_bright);
  if (!(early_excess(in_window(dim, plan.instrument), peak) < kMostContrast * early_excess(of_bright, peak)))
    return std::nullopt;
  for (size_t pixel = 0; pixel < is_other.size(); ++pixel) {
    if (is_other[pixel] != 0) continue;
    maps.view().clear(pixel, status::kTooDim | status::kOnlyBackground);
  }
  return Result::of(plan, std::move(maps), std::move(bright), fit.pooled_pixels - dim_pixels);
}

}  // namespace

Result without_empty_background(Result fit, const Brightness& brightness, Cube& cube, const Plan& plan,
                                ThreadPool& threads) {
  if (plan.pixels.is_threshold_given || !fit.pooled.succeeded()) return fit;
  const double fitted =
      fit.pooled.decay.background * fit.pooled.photons() * brightness.pixels / static_cast<double>(fit.pooled_pixels);
  if (threshold_at(fitted) <= brightness.least_fitted) return fit;
  const auto without = [&](double level) {
    return without_pixels_below(threshold_at(level), fit, brightness.photons, cube, plan, threads);
  };
  const double shown = level_shown(fitted, brightness.photons, fit.maps.status());
  std::optional<Result> cleared = without(shown);
  if (!cleared && shown > fitted) cleared = without(fitted);
  return cleared ? std::move(*cleared) : std::move(fit);
}

}  // namespace annflim
