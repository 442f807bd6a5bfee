#include <cmath>
#include <numbers>

#include "deploy/calibrate/typical_decay.h"
#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"
#include "deploy/engine/adaptive/adaptive_image.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// In photons of a pixel. What lies between cells is as dark as the darkest parts of the image, is far dimmer than the
/// cells, and is too dim to have been fitted unbinned.
double background_ceiling(const PhotonImage& image, std::span<const float> nearby) {
  constexpr double kOverDarkest = 4;
  constexpr double kOfTypical = 0.08;
  constexpr size_t kBlockPx = 16;
  const size_t across = divide_up(image.width, kBlockPx);
  std::vector<Moments> blocks(across * divide_up(image.height, kBlockPx));
  std::vector<float> some;
  const size_t step = (nearby.size() / 20'000) | 1U;
  for (size_t pixel = 0; pixel < nearby.size(); pixel += step) {
    blocks[pixel / image.width / kBlockPx * across + pixel % image.width / kBlockPx].add(nearby[pixel]);
    some.push_back(nearby[pixel]);
  }
  std::vector<double> levels(blocks.size());
  std::ranges::transform(blocks, levels.begin(), &Moments::mean);
  const double darkest = quantile(levels, 0.1);
  const double of_nearby = std::min(kOverDarkest * darkest + threshold::kSigmas * std::sqrt(darkest + 1),
                                    kOfTypical * photon_weighted_median(some));
  return std::min(of_nearby / kNearbyPixels, PixelSettings::kUsualMinPhotons);
}

/// The sum over the 3 x 3 pixels around one, and their number.
std::pair<double, double> photons_beside(const PhotonImage& image, size_t pixel) {
  const IndexRange rows = within_reach(pixel / image.width, 1, image.height);
  const IndexRange columns = within_reach(pixel % image.width, 1, image.width);
  double photons = 0;
  for (size_t y = rows.begin; y < rows.end; ++y) {
    for (size_t x = columns.begin; x < columns.end; ++x) photons += image.sums[y * image.width + x].photons;
  }
  return {photons, rows.size() * columns.size()};
}

/// Map by map, since most pixels may be background.
void clear_estimates(std::span<const uint8_t> is_cleared, const MapsView& maps) {
  for (size_t index = 0; index < static_cast<size_t>(Quantity::kPhotons); ++index) {
    for (float* map : {maps.value.items[index], maps.sigma.items[index]}) {
      for (size_t pixel = 0; map != nullptr && pixel < is_cleared.size(); ++pixel)
        map[pixel] = is_cleared[pixel] != 0 ? kNoValue : map[pixel];
    }
  }
}

}  // namespace

SamplePixels::SamplePixels(const PhotonImage& image, const PhotonImage& own, const PixelLabels& labels,
                           const PixelSettings& pixels, ThreadPool& pool)
    : reasons_(image.sums.size()), is_doubtful_(reasons_.size()) {
  if (pixels.is_threshold_given) {
    for (size_t pixel = 0; pixel < reasons_.size(); ++pixel)
      reasons_[pixel] = own.sums[pixel].photons < pixels.min_raw_photons ? status::kTooDim : 0;
    return;
  }
  const std::vector<float> nearby = photons_nearby(image, pool);
  // A mask or a region says itself where the sample is.
  if (labels.mask() == nullptr) ceiling_ = background_ceiling(image, nearby);
  const uint32_t* regions = labels.places();
  const auto is_clearly_darker = [&](double photons, double expected) {
    return photons + 1.5 * std::sqrt(expected) < expected;
  };
  const auto judge = [&](size_t pixel) {
    const bool is_named = regions != nullptr && regions[pixel] != 0;
    bool is_background = nearby[pixel] == 0 || (!is_named && nearby[pixel] < ceiling_ * kNearbyPixels);
    // That square also reaches into the sample from beside it.
    if (const double photons = image.sums[pixel].photons; !is_background && !is_named && photons < 2 * ceiling_ + 2) {
      const auto [beside, count] = photons_beside(image, pixel);
      is_background = is_clearly_darker(beside, ceiling_ * count) || is_clearly_darker(photons, ceiling_);
      // Above this, a pixel's own count has told.
      constexpr double kFewPhotons = 5;
      is_doubtful_[pixel] = ceiling_ < kFewPhotons ? 1 : 0;
    }
    if (is_background) reasons_[pixel] = status::kTooDim | status::kOnlyBackground;
  };
  pool.for_each_stretch(reasons_.size(), [&](IndexRange stretch) {
    for (size_t pixel = stretch.begin; pixel < stretch.end; ++pixel) judge(pixel);
  });
}

void SamplePixels::clear_others(std::span<const BinnedPixel> binned, const MapsView& maps, ThreadPool& pool) const {
  pool.for_each_stretch(reasons_.size(), [&](IndexRange stretch) {
    std::vector<uint8_t> is_cleared(stretch.size());
    for (size_t pixel = stretch.begin; pixel < stretch.end; ++pixel) {
      Status reason = reasons_[pixel];
      const auto [photons, radius_px] = binned[pixel];
      if (reason == 0 && is_doubtful_[pixel] != 0 && photons < ceiling_ * std::numbers::pi * radius_px * radius_px)
        reason = status::kTooDim | status::kOnlyBackground;
      if (reason == 0 || (maps.status[pixel] & status::kMasked) != 0) continue;
      maps.status[pixel] = reason;
      is_cleared[pixel - stretch.begin] = 1;
    }
    if (std::ranges::count(is_cleared, 1) > 0) clear_estimates(is_cleared, maps.from(stretch.begin));
  });
}

}  // namespace annflim
