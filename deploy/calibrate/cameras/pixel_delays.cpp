#include "deploy/calibrate/cameras/pixel_delays.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/irf_source.h"
#include "deploy/calibrate/tac_range.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// Finds by how many bins a histogram comes later than a pattern. Time wraps around.
class DelayMatcher {
 public:
  DelayMatcher(std::span<const double> pattern, bool has_lifetime, ptrdiff_t reach_bins)
      : bins_(std::ssize(pattern)), reach_(reach_bins) {
    const double total = std::reduce(pattern.begin(), pattern.end());
    const auto at = [&](ptrdiff_t bin) { return std::max(pattern[(bin + 2 * bins_) % bins_], 0.0) / total; };
    const auto peak = static_cast<ptrdiff_t>(find_peak(pattern));
    // The columns are the delay's effect, the pattern, a background, and two changes in the lifetimes.
    const size_t columns = has_lifetime ? 5 : 3;
    std::vector<double> design(columns * pattern.size());
    std::vector<double> weights;
    for (ptrdiff_t bin = 0; bin < bins_; ++bin) {
      const double since = std::log1p(static_cast<double>(std::max<ptrdiff_t>(bin - peak, 0)));
      const std::array row{(8 * (at(bin - 1) - at(bin + 1)) - at(bin - 2) + at(bin + 2)) / 12, at(bin),
                           1 / static_cast<double>(bins_), at(bin) * since, at(bin) * since * since};
      for (size_t column = 0; column < columns; ++column) design[column * pattern.size() + bin] = row[column];
      const double expected = (at(bin - 1) + 2 * at(bin) + at(bin + 1)) / 4 + 0.02 / static_cast<double>(bins_);
      weights.push_back(1 / expected);
      logarithms_.push_back(std::log(expected));
    }
    std::vector<double> information = weighted_products(design, weights, design);
    for (size_t column = 0; column < columns; ++column) information[column * (columns + 1)] += 1e-9;
    for (std::vector<double>* influence : {&of_delay_, &of_photons_}) {
      std::vector<double> unit(columns);
      unit[influence == &of_delay_ ? 0 : 1] = 1;
      *influence = product(design, pattern.size(), solve_positive(information, unit));
      std::ranges::transform(*influence, weights, influence->begin(), std::multiplies());
    }
    if (has_lifetime) std::ranges::fill(of_photons_, 1.0);
    for (const double value : of_delay_) of_variance_.push_back(value * value);
  }

  /// `twice` has the histogram two times in a row. Returns the whole bins too.
  std::pair<Centroid, ptrdiff_t> operator()(std::span<const double> twice) const {
    const auto moved = [&](ptrdiff_t lag) {
      return twice.subspan(static_cast<size_t>((lag + bins_) % bins_), of_delay_.size());
    };
    ptrdiff_t best = 0;
    double likeliest = -INFINITY;
    for (ptrdiff_t lag = -reach_; lag <= reach_ && reach_ > 0; ++lag) {
      if (const double likelihood = dot(moved(lag), logarithms_); likelihood > likeliest)
        std::tie(best, likeliest) = std::tuple(lag, likelihood);
    }
    const double photons = dot(moved(best), of_photons_);
    if (!(photons >= threshold::kPhotonsForPixelDelay)) return {};
    const double variance = std::max(dot(moved(best), of_variance_), 1e-9) / (photons * photons);
    const double beyond = dot(moved(best), of_delay_) / photons;
    return {
        {static_cast<double>(best) +
             (reach_ > 0 ? std::clamp(beyond, -1.0 - 3 * std::sqrt(variance), 1.0 + 3 * std::sqrt(variance)) : beyond),
         1 / variance},
        best};
  }

 private:
  ptrdiff_t bins_, reach_;
  std::vector<double> logarithms_, of_delay_, of_photons_, of_variance_;
};

/// Adds the aligned histograms to `sum`, unless that is empty.
void match_rows(CountsView counts, const DelayMatcher& match, std::vector<Centroid>& delays, std::span<double> sum) {
  std::vector<double> twice(2 * counts.bins);
  for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
    counts.slice(pixel, 1).visit(
        [&](const auto* own) { std::copy_n(own, counts.bins, std::copy_n(own, counts.bins, twice.begin())); });
    const auto [delay, lag] = match(twice);
    delays.push_back(delay);
    const auto first = twice.begin() + (lag + std::ssize(sum)) % std::max<ptrdiff_t>(std::ssize(sum), 1);
    if (delay.weight > 0 && !sum.empty()) std::transform(sum.begin(), sum.end(), first, sum.begin(), std::plus());
  }
}

/// The RMS delay from one pixel to the next beyond the noise, in bins. It is from medians, which ignore a sample's
/// edges.
double roughness_bins(std::span<const Centroid> delays) {
  constexpr double kMedianChiSquare = 0.455;
  constexpr size_t kFewestPairs = 24;
  std::vector<double> squares;
  std::vector<double> in_sigmas;
  for (size_t pixel = 1; pixel < delays.size(); ++pixel) {
    const auto [before, own] = std::tie(delays[pixel - 1], delays[pixel]);
    if (before.weight == 0 || own.weight == 0) continue;
    squares.push_back(std::pow(own.bin - before.bin, 2) / kMedianChiSquare);
    in_sigmas.push_back(squares.back() / (1 / before.weight + 1 / own.weight));
  }
  const double excess = quantile(in_sigmas, 0.5);
  return squares.size() >= kFewestPairs && excess > 1 + 12 / std::sqrt(static_cast<double>(squares.size())) + 0.3
             ? std::sqrt(quantile(squares, 0.5) * (1 - 1 / excess) / 2)
             : 0;
}

}  // namespace

std::shared_ptr<const ShiftMap> measure_pixel_delays(Cube& image, std::span<const double> pooled, DelaysOf source) {
  constexpr size_t kTriedPixels = 512;
  constexpr double kReachNs = 3;
  const CubeInfo& info = image.info();
  const double width_ns = info.bin_width_ns.value_or(0);
  if (std::min(info.height, info.width) < 2 || std::max(info.height, info.width) > ShiftMap::kMostSide ||
      info.bins < 8 || width_ns == 0 ||
      !(std::reduce(pooled.begin(), pooled.end()) >
        threshold::kPhotonsForPixelDelay * static_cast<double>(info.pixels()) / 4))
    return nullptr;
  const bool has_lifetime = source == DelaysOf::kSample;
  const double least_bins = (has_lifetime ? threshold::kPixelDelayOfSampleNs : threshold::kPixelDelayNs) / width_ns;
  std::vector<Centroid> delays;
  if (source != DelaysOf::kGatedIrf) {
    Buffer buffer;
    const size_t rows = std::min(divide_up(kTriedPixels, info.width), info.height);
    match_rows(image.rows({(info.height - rows) / 2, (info.height + rows) / 2}, buffer),
               DelayMatcher(pooled, has_lifetime, 0), delays, {});
    if (roughness_bins(delays) < least_bins / 2) return nullptr;
  }
  std::vector<double> pattern(pooled.begin(), pooled.end());
  const auto reach = std::clamp(static_cast<ptrdiff_t>(kReachNs / width_ns), ptrdiff_t{2}, std::ssize(pooled) / 3);
  for (int round = 0; round < 3; ++round) {
    const DelayMatcher match(pattern, has_lifetime, reach);
    delays.clear();
    std::vector<double> sum(info.bins);
    image.for_each_band([&](IndexRange /*rows*/, CountsView counts) { match_rows(counts, match, delays, sum); });
    if (!(std::reduce(sum.begin(), sum.end()) > 0)) return nullptr;
    pattern = sum;
  }
  // A short lifetime moves a decay's rise by up to a third of its width.
  const double rise_bins =
      has_lifetime && !info.gates ? static_cast<double>(find_peak(pattern)) + 0.5 - find_rise(pattern) : 0;
  if (source != DelaysOf::kGatedIrf && roughness_bins(delays) < std::max(least_bins, rise_bins / 2)) return nullptr;
  return shift_map_of(delays, {info.height, info.width}, width_ns);
}

}  // namespace annflim
