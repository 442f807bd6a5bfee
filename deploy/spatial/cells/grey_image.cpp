#include "deploy/spatial/cells/grey_image.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace annflim {
namespace {

/// Lets `change` rewrite each row, and then each column.
template <class Change>
void along_both_axes(GreyImage& image, Change change) {
  std::vector<float> line;
  const auto change_line = [&](size_t first, size_t step, size_t count) {
    line.resize(count);
    for (size_t k = 0; k < count; ++k) line[k] = image.values[first + k * step];
    change(line);
    for (size_t k = 0; k < count; ++k) image.values[first + k * step] = line[k];
  };
  for (size_t y = 0; y < image.height; ++y) change_line(y * image.width, 1, image.width);
  for (size_t x = 0; x < image.width; ++x) change_line(x, image.width, image.height);
}

/// Felzenszwalb and Huttenlocher's lower envelope of the parabolas squares[k] + (x - k)^2.
void spread_squared_distances(std::vector<float>& squares) {
  struct Parabola {
    double vertex, height, from;
  };
  std::vector<Parabola> envelope;
  for (size_t k = 0; k < squares.size(); ++k) {
    Parabola next{static_cast<double>(k), squares[k], 0};
    for (; !envelope.empty(); envelope.pop_back()) {
      const Parabola& last = envelope.back();
      next.from = ((next.height - last.height) / (next.vertex - last.vertex) + next.vertex + last.vertex) / 2;
      if (next.from > last.from) break;
    }
    if (envelope.empty()) next.from = -1;
    envelope.push_back(next);
  }
  for (size_t k = 0, lowest = 0; k < squares.size(); ++k) {
    const auto x = static_cast<double>(k);
    while (lowest + 1 < envelope.size() && envelope[lowest + 1].from < x) ++lowest;
    squares[k] = static_cast<float>(envelope[lowest].height + std::pow(x - envelope[lowest].vertex, 2));
  }
}

}  // namespace

void GreyImage::add(const GreyImage& other, float weight) {
  for (size_t pixel = 0; pixel < values.size(); ++pixel) values[pixel] += weight * other.values[pixel];
}

void lower_hot_pixels(GreyImage& photons) {
  constexpr float kNeverHot = 10;
  for (size_t pixel = 0; pixel < photons.values.size(); ++pixel) {
    if (photons.values[pixel] <= kNeverHot) continue;
    float brightest = 0;
    photons.for_each_neighbour(pixel, [&](size_t other) { brightest = std::max(brightest, photons.values[other]); });
    photons.values[pixel] = std::min(photons.values[pixel], 3 * brightest + kNeverHot);
  }
}

GreyImage gaussian_blur(GreyImage image, double sigma_px) {
  const auto reach = static_cast<ptrdiff_t>(std::ceil(3.5 * sigma_px));
  std::vector<float> kernel;
  for (ptrdiff_t offset = -reach; offset <= reach; ++offset)
    kernel.push_back(static_cast<float>(std::exp(-std::pow(static_cast<double>(offset) / sigma_px, 2) / 2)));
  const float total = std::reduce(kernel.begin(), kernel.end());
  const auto mirrored = [](ptrdiff_t at, ptrdiff_t size) {
    return std::clamp<ptrdiff_t>(at < 0 ? -at - 1 : std::min(at, 2 * size - at - 1), 0, size - 1);
  };
  const auto height = static_cast<ptrdiff_t>(image.height);
  const auto width = static_cast<ptrdiff_t>(image.width);
  const auto add_row = [width](float weight, const float* from, float* to) {
    for (ptrdiff_t x = 0; x < width; ++x) to[x] += weight * from[x];
  };
  std::vector<float> along_rows(image.values.size());
  std::vector<float> padded(width + 2 * reach);
  for (ptrdiff_t y = 0; y < height; ++y) {
    for (ptrdiff_t at = -reach; at < width + reach; ++at)
      padded[at + reach] = image.values[y * width + mirrored(at, width)];
    for (ptrdiff_t tap = 0; tap <= 2 * reach; ++tap) add_row(kernel[tap] / total, &padded[tap], &along_rows[y * width]);
  }
  std::ranges::fill(image.values, 0);
  for (ptrdiff_t y = 0; y < height; ++y) {
    for (ptrdiff_t tap = 0; tap <= 2 * reach; ++tap)
      add_row(kernel[tap] / total, &along_rows[mirrored(y + tap - reach, height) * width], &image.values[y * width]);
  }
  return image;
}

float otsu_threshold(std::span<const float> values) {
  constexpr size_t kGreyLevels = 256;
  const auto [low, high] = std::ranges::minmax(values);
  const float step = (high - low) / kGreyLevels;
  if (!(step > 0)) return high;
  std::array<double, kGreyLevels> pixels{};
  for (const float value : values) ++pixels[std::min(static_cast<size_t>((value - low) / step), kGreyLevels - 1)];
  double sum = 0;
  for (size_t level = 0; level < kGreyLevels; ++level) sum += static_cast<double>(level) * pixels[level];

  const auto all = static_cast<double>(values.size());
  double below = 0;
  double sum_below = 0;
  double most_variance = 0;
  size_t best = 0;
  for (size_t level = 0; level + 1 < kGreyLevels; ++level) {
    below += pixels[level];
    sum_below += static_cast<double>(level) * pixels[level];
    const double variance = std::pow(sum_below - sum * below / all, 2) / (below * (all - below));
    if (!(variance > most_variance)) continue;
    most_variance = variance;
    best = level;
  }
  return low + static_cast<float>(best + 1) * step;
}

GreyImage distance_transform(GreyImage image) {
  const auto far = static_cast<float>(std::pow(image.height + image.width, 2));
  for (float& value : image.values) value = value != 0 ? far : 0;
  along_both_axes(image, spread_squared_distances);
  for (float& value : image.values) value = std::sqrt(value);
  return image;
}

std::vector<uint32_t> connected_components(const GreyImage& image) {
  std::vector<uint32_t> labels(image.values.size());
  std::vector<size_t> open;
  uint32_t count = 0;
  const auto add = [&](size_t pixel) {
    if (labels[pixel] != 0 || image.values[pixel] == 0) return;
    labels[pixel] = count;
    open.push_back(pixel);
  };
  for (size_t seed = 0; seed < labels.size(); ++seed) {
    if (labels[seed] != 0 || image.values[seed] == 0) continue;
    ++count;
    for (add(seed); !open.empty();) {
      const size_t pixel = open.back();
      open.pop_back();
      image.for_each_neighbour(pixel, add);
    }
  }
  return labels;
}

std::vector<uint32_t> watershed(const GreyImage& heights, float least_prominence) {
  const std::vector<float>& height = heights.values;
  std::vector<uint32_t> descending;
  for (uint32_t pixel = 0; pixel < height.size(); ++pixel) {
    if (height[pixel] > 0) descending.push_back(pixel);
  }
  std::ranges::stable_sort(descending, std::greater(), [&](uint32_t pixel) { return height[pixel]; });

  // A union-find of hills, which are numbered from the highest down.
  std::vector<uint32_t> parent{0};
  std::vector<float> summit{0};
  const auto root_of = [&](uint32_t hill) {
    while (parent[hill] != hill) hill = parent[hill] = parent[parent[hill]];
    return hill;
  };
  std::vector<uint32_t> labels(height.size());
  for (const uint32_t pixel : descending) {
    float highest = 0;
    heights.for_each_neighbour(pixel, [&](size_t other) {
      if (labels[other] == 0 || height[other] <= highest) return;
      highest = height[other];
      labels[pixel] = labels[other];
    });
    if (labels[pixel] == 0) {
      labels[pixel] = parent.emplace_back(static_cast<uint32_t>(parent.size()));
      summit.push_back(height[pixel]);
    }
    heights.for_each_neighbour(pixel, [&](size_t other) {
      if (labels[other] == 0) return;
      const auto [higher, lower] = std::minmax({root_of(labels[pixel]), root_of(labels[other])});
      if (summit[lower] - height[pixel] < least_prominence) parent[lower] = higher;
    });
  }
  for (uint32_t& label : labels) label = root_of(label);
  return labels;
}

}  // namespace annflim
