#include "deploy/spatial/adaptive/photon_image.h"

#include "deploy/spatial/band_reader.h"

namespace annflim {

namespace {

constexpr size_t kRadius = 2;

/// A cell's photons must not make the background beside it seem bright, since none of them reaches its sums.
std::vector<float> photons_nearby_in_zone(const PhotonImage& image) {
  std::vector<float> nearby(image.sums.size());
  const size_t width = image.width;
  std::vector<float> counts(nearby.size());
  std::ranges::transform(image.sums, counts.begin(), &DelaySums::photons);
  std::vector<float> pixels(width);
  for (size_t y = 0; y < image.height; ++y) {
    float* const photons = &nearby[y * width];
    std::ranges::fill(pixels, 0.0F);
    const IndexRange rows = within_reach(y, kRadius, image.height);
    for (size_t tap = 0; tap < rows.size() * (2 * kRadius + 1); ++tap) {
      const size_t column = tap % (2 * kRadius + 1);
      const size_t first = kRadius - std::min(column, kRadius);
      const size_t end = width - std::min(width, column - std::min(column, kRadius));
      const size_t other = (rows.begin + tap / (2 * kRadius + 1)) * width + column - kRadius;
      for (size_t x = first; x < end; ++x) {
        const float counted = image.zones[other + x] == image.zones[y * width + x] ? 1 : 0;
        photons[x] += counted * counts[other + x];
        pixels[x] += counted;
      }
    }
    for (size_t x = 0; x < width; ++x) photons[x] = photons[x] * static_cast<float>(kNearbyPixels) / pixels[x];
  }
  return nearby;
}

}  // namespace

std::vector<float> photons_nearby(const PhotonImage& image) {
  if (!image.zones.empty()) return photons_nearby_in_zone(image);
  std::vector<float> nearby(image.sums.size());
  // The sums down each column, with a margin.
  std::vector<float> photons(image.width + 2 * kRadius);
  std::vector<float> pixels(photons.size());
  for (size_t y = 0; y < image.height; ++y) {
    std::ranges::fill(photons, 0.0F);
    std::ranges::fill(pixels, 0.0F);
    const IndexRange rows = within_reach(y, kRadius, image.height);
    for (size_t first = rows.begin * image.width; first < rows.end * image.width; first += image.width) {
      for (size_t x = 0; x < image.width; ++x) {
        photons[x + kRadius] += image.sums[first + x].photons;
        ++pixels[x + kRadius];
      }
    }
    for (size_t x = 0; x < image.width; ++x) {
      const auto across = [&](const std::vector<float>& sums) {
        return sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4];
      };
      nearby[y * image.width + x] =
          across(photons) * static_cast<float>(kNearbyPixels) / std::max(across(pixels), 1.0F);
    }
  }
  return nearby;
}

std::vector<uint32_t> zones_of(const PixelLabels& labels, size_t height, size_t width) {
  const uint32_t* mask = labels.mask();
  const uint32_t* regions = labels.places();
  if (mask == nullptr && regions == nullptr) return {};
  std::vector<uint32_t> zones(height * width);
  const auto is_free = [&](size_t pixel) { return zones[pixel] == 0 && (mask == nullptr || mask[pixel] != 0); };
  std::vector<size_t> waiting;
  uint32_t count = 0;
  for (size_t seed = 0; seed < zones.size(); ++seed) {
    if (!is_free(seed)) continue;
    zones[seed] = ++count;
    for (waiting = {seed}; !waiting.empty();) {
      const IndexRange rows = within_reach(waiting.back() / width, 1, height);
      const IndexRange columns = within_reach(waiting.back() % width, 1, width);
      waiting.pop_back();
      for (size_t y = rows.begin; y < rows.end; ++y) {
        for (size_t pixel = y * width + columns.begin; pixel < y * width + columns.end; ++pixel) {
          if (!is_free(pixel) || (regions != nullptr && regions[pixel] != regions[seed])) continue;
          zones[pixel] = count;
          waiting.push_back(pixel);
        }
      }
    }
  }
  return zones;
}

}  // namespace annflim
