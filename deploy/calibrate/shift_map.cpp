#include "deploy/calibrate/irf_source.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/calibrate/cameras/pixel_delays.h"
#include "deploy/core/dense_algebra.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// Under a Gaussian weight that follows it, so that neither the floor nor the pulse's tail draws it aside.
Centroid centroid_of(std::span<const double> counts, double start_bin, double sigma_bins) {
  Centroid centroid{start_bin};
  for (int step = 0; step < 12; ++step) {
    double score = 0;
    double mass = 0;
    double slope = 0;
    double noise = 0;
    for (size_t bin = 0; bin < counts.size(); ++bin) {
      const double distance = static_cast<double>(bin) - centroid.bin;
      const double weight = std::exp(-0.5 * std::pow(distance / sigma_bins, 2));
      mass += weight * counts[bin];
      score += weight * counts[bin] * distance;
      slope += weight * counts[bin] * (1 - std::pow(distance / sigma_bins, 2));
      noise += std::abs(counts[bin]) * std::pow(weight * distance, 2);
    }
    if (mass < 20) return {};
    centroid.bin += score / std::max(slope, mass / 2);
    // Even a pulse that fills a single bin is placed no better than that bin allows.
    centroid.weight = slope > mass / 4 ? slope * slope / (noise + mass / 12) : 0;
  }
  return centroid;
}

std::vector<Centroid> centroids_of(Cube& image, const Irf& pooled, const ShiftMap& grid) {
  const CubeInfo& info = image.info();
  const double sigma_bins = std::max(pooled.fwhm_ns() / pooled.bin_width_ns, 1.5);
  const auto peak = static_cast<size_t>(std::ranges::max_element(pooled.counts) - pooled.counts.begin());
  const auto reach = static_cast<size_t>(4 * sigma_bins);
  const IndexRange near{peak - std::min(peak, reach), std::min(peak + reach + 1, info.bins)};
  const size_t blocks = grid.rows * grid.columns;
  require_memory(8.0 * static_cast<double>(blocks * near.size()), "the IRF's image");
  std::vector<double> sums(blocks * near.size());
  image.for_each_band([&](IndexRange rows, CountsView counts) {
    counts.visit([&](const auto* samples) {
      for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
        const size_t block = (rows.begin + pixel / info.width) * grid.rows / info.height * grid.columns +
                             pixel % info.width * grid.columns / info.width;
        for (size_t bin = 0; bin < near.size(); ++bin)
          sums[block * near.size() + bin] += samples[pixel * info.bins + near.begin + bin];
      }
    });
  });
  std::vector<Centroid> centroids(blocks);
  for (size_t block = 0; block < blocks; ++block) {
    centroids[block] = centroid_of(std::span(sums).subspan(block * near.size(), near.size()),
                                   static_cast<double>(peak - near.begin), sigma_bins);
  }
  return centroids;
}

/// The weighted least-squares plane through the centroids, at each block.
std::vector<double> plane_through(std::span<const Centroid> centroids, size_t columns) {
  const size_t blocks = centroids.size();
  std::vector<double> design(3 * blocks, 1);
  std::vector<double> weights(blocks);
  std::vector<double> bins(blocks);
  for (size_t block = 0, row = 0; block < blocks; row = ++block / columns) {
    design[blocks + block] = static_cast<double>(row);
    design[2 * blocks + block] = static_cast<double>(block % columns);
    weights[block] = centroids[block].weight;
    bins[block] = centroids[block].bin;
  }
  return product(design, blocks,
                 solve_positive(weighted_products(design, weights, design), weighted_products(design, weights, bins)));
}

class AlignedCube : public Cube {
 public:
  AlignedCube(std::unique_ptr<Cube> cube, std::shared_ptr<const ShiftMap> map, IndexRange window, double bin_width_ns)
      : Cube(as_floats(cube->info())),
        cube_(std::move(cube)),
        map_(std::move(map)),
        window_(window),
        bin_width_ns_(bin_width_ns),
        wraps_(std::abs(static_cast<double>(window.size()) - info().period_ns.value_or(0) / bin_width_ns) < 1) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CubeInfo& cube = info();
    const CountsView counts = cube_->rows(range, stored_);
    auto* target = buffer.reserve<float>(counts.pixels * counts.bins);
    const auto fraction = [](size_t index, size_t size) {
      return (static_cast<double>(index) + 0.5) / static_cast<double>(size);
    };
    counts.visit([&](const auto* samples) {
      for (size_t pixel = 0; pixel < counts.pixels; ++pixel) {
        const double shift_ns =
            map_->at(fraction(range.begin + pixel / cube.width, cube.height), fraction(pixel % cube.width, cube.width));
        move(samples + pixel * cube.bins, shift_ns / bin_width_ns_, target + pixel * cube.bins);
      }
    });
    return {target, SampleType::kFloat, counts.pixels, counts.bins};
  }

 private:
  static CubeInfo as_floats(CubeInfo info) {
    info.type = SampleType::kFloat;
    return info;
  }

  /// Unless the window is one period, its end bins stand in for those beyond it, which may be dead.
  template <class Sample>
  void move(const Sample* counts, double shift_bins, float* target) const {
    std::copy_n(counts, info().bins, target);
    const auto whole = static_cast<ptrdiff_t>(std::lround(shift_bins));
    const auto part = static_cast<float>(shift_bins - static_cast<double>(whole));
    const std::array fractions{(0.5F - part) * (0.5F - part) / 2, 0.75F - part * part,
                               (0.5F + part) * (0.5F + part) / 2};
    const auto first = static_cast<ptrdiff_t>(window_.begin);
    const auto last = static_cast<ptrdiff_t>(std::min(window_.end, info().bins)) - 1;
    const auto at = [&](ptrdiff_t bin) {
      const ptrdiff_t bins = last + 1 - first;
      const ptrdiff_t source = bin + whole;
      const bool is_inside = source >= first && source <= last;
      return static_cast<float>(counts[is_inside ? source
                                       : wraps_  ? first + ((source - first) % bins + bins) % bins
                                                 : std::clamp(source, first, last)]);
    };
    for (ptrdiff_t bin = first; bin <= last; ++bin)
      target[bin] = fractions[0] * at(bin - 1) + fractions[1] * at(bin) + fractions[2] * at(bin + 1);
  }

  std::unique_ptr<Cube> cube_;
  std::shared_ptr<const ShiftMap> map_;
  IndexRange window_;
  double bin_width_ns_;
  bool wraps_;
  Buffer stored_;
};

}  // namespace

std::shared_ptr<const ShiftMap> measure_shift_map(Cube& image, const Irf& pooled) {
  constexpr double kPhotonsPerBlock = 1000;
  constexpr size_t kMostBlocks = 128;
  image.override_timing(pooled.bin_width_ns, std::nullopt, std::nullopt);
  if (auto of_pixels = measure_pixel_delays(image, pooled.counts, DelaysOf::kIrf)) return of_pixels;
  const CubeInfo& info = image.info();
  const double photons = std::reduce(pooled.counts.begin(), pooled.counts.end());
  const double side = std::sqrt(static_cast<double>(info.pixels()) * kPhotonsPerBlock / std::max(photons, 1.0));
  const auto blocks_in = [&](size_t pixels) {
    const auto wanted = static_cast<size_t>(static_cast<double>(pixels) / std::max(side, 1.0));
    return std::clamp<size_t>(wanted, 1, kMostBlocks);
  };
  ShiftMap map{blocks_in(info.height), blocks_in(info.width)};
  if (map.rows * map.columns < 4) return nullptr;

  return shift_map_of(centroids_of(image, pooled, map), map, pooled.bin_width_ns);
}

std::shared_ptr<const ShiftMap> shift_map_of(std::span<const Centroid> centroids, ShiftMap map, double bin_width_ns) {
  const std::vector<double> plane = plane_through(centroids, map.columns);
  double weight = 0;
  double mean = 0;
  double measured = 0;
  for (const Centroid& centroid : centroids) {
    weight += centroid.weight;
    mean += centroid.weight * centroid.bin;
    measured += centroid.weight > 0 ? 1 : 0;
  }
  if (measured < 4) return nullptr;
  mean /= weight;
  double chi_square_of_plane = 0;
  double chi_square_around_plane = 0;
  for (size_t block = 0; block < plane.size(); ++block) {
    chi_square_of_plane += centroids[block].weight * std::pow(plane[block] - mean, 2);
    chi_square_around_plane += centroids[block].weight * std::pow(centroids[block].bin - plane[block], 2);
  }
  // Empirical Bayes: a block leaves the plane by as much as the blocks vary around it beyond their noise.
  const double excess = chi_square_around_plane - measured - threshold::kSigmas * std::sqrt(2 * measured);
  const double roughness = std::max(excess, 0.0) / weight;
  const double tilt = std::max(chi_square_of_plane - std::pow(threshold::kSigmas + 1, 2), 0.0) / weight;
  if (std::sqrt(roughness + tilt) * bin_width_ns < threshold::kLeastDelayNs) return nullptr;
  for (size_t block = 0; block < plane.size(); ++block) {
    const double trust = roughness * centroids[block].weight / (1 + roughness * centroids[block].weight);
    const double shift_ns = (std::lerp(plane[block], centroids[block].bin, trust) - mean) * bin_width_ns;
    map.shift_ns.push_back(static_cast<float>(shift_ns));
  }
  return std::make_shared<ShiftMap>(std::move(map));
}

std::unique_ptr<Cube> aligned(std::unique_ptr<Cube> cube, std::shared_ptr<const ShiftMap> map, IndexRange window,
                              double bin_width_ns) {
  if (!map) return cube;
  return std::make_unique<AlignedCube>(std::move(cube), std::move(map), window, bin_width_ns);
}

Irf broadened(const Irf& irf, double variance_ns2) {
  // Steps of diffusion, each of which adds at most a third of a squared bin.
  const double variance = variance_ns2 / (irf.bin_width_ns * irf.bin_width_ns);
  if (variance < 1e-3) return irf;
  const auto steps = static_cast<size_t>(std::ceil(3 * variance));
  const double spread = variance / static_cast<double>(2 * steps);
  const auto margin = static_cast<size_t>(std::ceil(5 * std::sqrt(variance)));
  Irf wide = irf;
  wide.start_ns -= static_cast<double>(margin) * irf.bin_width_ns;
  wide.counts.insert(wide.counts.begin(), margin, 0);
  wide.counts.resize(wide.counts.size() + margin);
  for (size_t step = 0; step < steps; ++step) {
    const std::vector<double> before = wide.counts;
    for (size_t bin = 0; bin + 1 < before.size(); ++bin) {
      const double flow = spread * (before[bin] - before[bin + 1]);
      wide.counts[bin] -= flow;
      wide.counts[bin + 1] += flow;
    }
  }
  return wide;
}

}  // namespace annflim
