#include "deploy/spatial/adaptive/photon_image.h"

#include "deploy/spatial/band_reader.h"

namespace annflim {

namespace {

constexpr size_t kRadius = 2;

/// A cell's photons must not make the background beside it seem bright, since none of them reaches its sums.
void sum_nearby_in_zone(const PhotonImage& image, size_t y, float* nearby) {
  const size_t width = image.width;
  std::vector<float> counts(width);
  std::vector<float> pixels(width);
  const uint32_t* own = &image.zones[y * width];
  const IndexRange rows = within_reach(y, kRadius, image.height);
  for (size_t row = rows.begin; row < rows.end; ++row) {
    std::ranges::transform(std::span(image.sums).subspan(row * width, width), counts.begin(), &DelaySums::photons);
    const uint32_t* zones = &image.zones[row * width];
    for (size_t column = 0; column <= 2 * kRadius; ++column) {
      const size_t end = width - std::min(width, column - std::min(column, kRadius));
      for (size_t x = kRadius - std::min(column, kRadius); x < end; ++x) {
        const float counted = zones[x + column - kRadius] == own[x] ? 1 : 0;
        nearby[x] += counted * counts[x + column - kRadius];
        pixels[x] += counted;
      }
    }
  }
  for (size_t x = 0; x < width; ++x) nearby[x] = nearby[x] * static_cast<float>(kNearbyPixels) / pixels[x];
}

void sum_nearby(const PhotonImage& image, size_t y, float* nearby) {
  // The sums down each column, with a margin.
  std::vector<float> photons(image.width + 2 * kRadius);
  std::vector<float> pixels(photons.size());
  const IndexRange rows = within_reach(y, kRadius, image.height);
  std::fill_n(&pixels[kRadius], image.width, static_cast<float>(rows.size()));
  for (size_t first = rows.begin * image.width; first < rows.end * image.width; first += image.width) {
    for (size_t x = 0; x < image.width; ++x) photons[x + kRadius] += image.sums[first + x].photons;
  }
  for (size_t x = 0; x < image.width; ++x) {
    const auto across = [&](const std::vector<float>& sums) {
      return sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4];
    };
    nearby[x] = across(photons) * static_cast<float>(kNearbyPixels) / across(pixels);
  }
}

}  // namespace

std::vector<float> photons_nearby(const PhotonImage& image, ThreadPool& pool) {
  std::vector<float> nearby(image.sums.size());
  pool.parallel_for(image.height, [&](size_t y, size_t /*worker*/) {
    (image.zones.empty() ? sum_nearby : sum_nearby_in_zone)(image, y, &nearby[y * image.width]);
  });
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
