#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "deploy/core/thread_pool.h"
#include "deploy/maths/guide_tables.h"
#include "deploy/spatial/labels.h"

namespace annflim {

/// An image as the guide sees it.
struct PhotonImage {
  size_t height = 0;
  size_t width = 0;
  std::vector<DelaySums> sums;
  /// No weight joins two zones, and zone 0 is masked. Empty for one zone.
  std::vector<uint32_t> zones;
  /// Of the photons, in a weighted sum of images. Empty for photons that were simply counted.
  std::vector<float> variances;

  bool is_masked(size_t pixel) const { return !zones.empty() && zones[pixel] == 0; }
};

/// For each pixel the photons of the 5 x 5 around it, scaled up where some of those are missing or in another zone.
std::vector<float> photons_nearby(const PhotonImage& image, ThreadPool& pool);
constexpr double kNearbyPixels = 25;

/// Numbers the connected parts that the mask and the regions leave. Empty without either.
std::vector<uint32_t> zones_of(const PixelLabels& labels, size_t height, size_t width);

/// The weights of DelaySums, as (DelaySums::kDelays, bins), from the pooled decay of those bins.
///
/// They are functions of a bin's rank among the photons, counted from the rising edge, so they mean the same on every
/// instrument. The first grows with the lifetime.
std::vector<float> delay_weights(std::span<const double> decay);

}  // namespace annflim
