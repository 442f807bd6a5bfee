#include "deploy/engine/adaptive/adaptive_image.h"

#include <algorithm>

#include "deploy/core/huge_pages.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {
namespace {

/// More photons would lessen a sum's noise by less than its blur adds, so a bright pixel reaches no further than for
/// these.
constexpr float kEnoughPhotons = 30'000;
/// A falloff b leaves weights that are worth this over b pixels.
constexpr float kPixelsTimesFalloff = 1.13F;
constexpr size_t kBandBytes = size_t{64} << 20U;

}  // namespace

BinningInputs BinningInputs::of(Cube& cube, const PixelLabels& labels, IndexRange window, const Projection* sums,
                                ThreadPool& pool) {
  const Reduction reduction(pooled_decay(cube, pool, labels.outside()), window, sums);
  return {window, {std::make_shared<ReducedImage>(cube, labels, reduction, pool), [&cube]() -> Cube& { return cube; }}};
}

AdaptiveImage::AdaptiveImage(BinningInputs inputs, const PixelSettings& settings, const Binner& binner,
                             ThreadPool& pool)
    : window_(inputs.window), binner_(binner), pool_(pool), parts_{{std::move(inputs.own)}} {
  merge(inputs.chains);
  const size_t pixels = photons().sums.size();
  guidance_ = storage_.reserve<Guidance>(pixels);
  prefer_huge_pages(guidance_, pixels * sizeof(Guidance));
  binner.guide(photons(), pool, guidance_);
  const ReducedImage& own = *parts_[0].image.reduced;
  sample_ = SamplePixels(photons(), own.photons, own.labels, settings, pool);
  pool.for_each_stretch(pixels, [&, sums = photons().sums.data()](IndexRange stretch) {
    for (size_t pixel = stretch.begin; pixel < stretch.end; ++pixel) {
      float& falloff = guidance_[pixel].falloff_per_px2;
      falloff = sample_.is_skipped(pixel)
                    ? 2
                    : std::max(falloff, std::min(kPixelsTimesFalloff * sums[pixel].photons / kEnoughPhotons, 2.0F));
    }
  });
}

void AdaptiveImage::merge(const std::vector<std::vector<BinningInputs::Image>>& chains) {
  const ReducedImage& own = *parts_[0].image.reduced;
  std::vector<std::vector<Part>> of_chains(chains.size());
  pool_.parallel_for(chains.size(), [&](size_t index, size_t /*worker*/) {
    std::vector<Part>& parts = of_chains[index];
    for (const BinningInputs::Image& image : chains[index]) {
      std::vector<float> weights = likeness_of(own, *image.reduced);
      // Nothing counts from beyond a change.
      if (!parts.empty())
        std::ranges::transform(weights, parts.back().weights, weights.begin(),
                               [](float a, float b) { return std::min(a, b); });
      if (std::ranges::max(weights) == 0) break;
      parts.push_back({image, std::move(weights)});
    }
  });
  for (std::vector<Part>& parts : of_chains) std::ranges::move(parts, std::back_inserter(parts_));
  if (parts_.size() == 1) return;

  const size_t pixels = own.photons.sums.size();
  parts_[0].weights.assign(pixels, 1);
  merged_ = {own.photons.height, own.photons.width, std::vector<DelaySums>(pixels), own.photons.zones,
             std::vector<float>(pixels)};
  const auto merge_pixel = [&](size_t pixel) {
    float sum = 0;
    float squares = 0;
    for (const Part& part : parts_) {
      sum += part.weights[pixel];
      squares += part.weights[pixel] * part.weights[pixel];
    }
    DelaySums& merged = merged_.sums[pixel];
    for (Part& part : parts_) {
      // So scaled, the sum is as noisy as photons are, which is what the guide has learnt.
      const float weight = part.weights[pixel] *= sum / squares;
      const DelaySums& counted = part.image.reduced->photons.sums[pixel];
      merged.photons += weight * counted.photons;
      for (size_t k = 0; k < DelaySums::kDelays; ++k) merged.delay[k] += weight * counted.delay[k];
      merged_.variances[pixel] += weight * weight * counted.photons;
    }
  };
  pool_.parallel_for(merged_.height, [&](size_t y, size_t /*worker*/) {
    for (size_t x = 0; x < merged_.width; ++x) merge_pixel(y * merged_.width + x);
  });
}

void AdaptiveImage::walk(NeighbourJob job, size_t band_pixels,
                         const std::function<void(const NeighbourJob&)>& visit) const {
  const PhotonImage& image = photons();
  job.height = image.height;
  job.width = image.width;
  job.guidance = guidance_;
  job.sums = image.sums.data();
  job.variances = image.variances.empty() ? nullptr : image.variances.data();
  job.zones = image.zones.empty() ? nullptr : image.zones.data();
  const IndexRange rows = job.rows;
  const size_t most_pixels = kBandBytes / (job.columns * sizeof(float));
  const size_t band_rows =
      std::min(round_up(divide_up(std::min(band_pixels, most_pixels), image.width), 8), rows.size());
  Buffer values;
  std::vector<BinnedPixel> binned(band_rows * image.width);
  job.binned_values = values.reserve<float>(binned.size() * job.columns);
  job.binned = binned.data();
  for (size_t first = rows.begin; first < rows.end; first += band_rows) {
    job.rows = {first, std::min(first + band_rows, rows.end)};
    binner_.sum_neighbours(job, pool_);
    visit(job);
  }
}

void AdaptiveImage::walk_sums(size_t band_pixels, const Visit& visit) const {
  constexpr size_t kColumns = NeighbourJob::kColumns;
  const PhotonImage& image = photons();
  Buffer storage;
  float* const merged = parts_.size() > 1 ? storage.reserve<float>(image.sums.size() * kColumns) : nullptr;
  pool_.parallel_for(merged == nullptr ? 0 : image.height, [&](size_t y, size_t /*worker*/) {
    for (size_t pixel = y * image.width; pixel < (y + 1) * image.width; ++pixel) {
      std::array<float, kColumns> sums{};
      for (const Part& part : parts_) {
        const float weight = part.weights[pixel];
        const float* own = part.image.reduced->sums + pixel * kColumns;
        if (weight == 0 || part.image.reduced->photons.sums[pixel].photons == 0) continue;
        for (size_t column = 0; column < kColumns; ++column) sums[column] += weight * own[column];
      }
      std::ranges::copy(sums, merged + pixel * kColumns);
    }
  });
  const float* values = merged == nullptr ? parts_[0].image.reduced->sums : merged;
  walk({.rows = {0, image.height}, .columns = kColumns, .values = values, .skips_empty = true}, band_pixels,
       [&](const NeighbourJob& job) {
         const size_t pixels = job.rows.size() * job.width;
         visit({job.rows.begin * job.width,
                {job.binned_values, SampleType::kFloat, pixels, kColumns},
                {job.binned, pixels}});
       });
}

void AdaptiveImage::read_histograms(IndexRange rows, size_t columns, bool counts_pixels, float* values) const {
  const size_t width = photons().width;
  std::fill_n(values, rows.size() * width * columns, 0.0F);
  Buffer stored;
  for (const Part& part : parts_) {
    Cube& cube = part.image.cube();
    for (size_t first = rows.begin; first < rows.end; first += cube.band_rows()) {
      const CountsView counts = cube.rows({first, std::min(first + cube.band_rows(), rows.end)}, stored);
      pool_.parallel_for(counts.pixels / width, [&](size_t row, size_t /*worker*/) {
        for (size_t index = row * width; index < (row + 1) * width; ++index) {
          const float weight = part.weight(first * width + index);
          float* own = values + ((first - rows.begin) * width + index) * columns;
          counts.slice(index, 1).visit([&](const auto* samples) {
            for (size_t bin = 0; bin < window_.size(); ++bin)
              own[bin] += weight * static_cast<float>(samples[window_.begin + bin]);
          });
          if (counts_pixels) own[window_.size()] += weight;
        }
      });
    }
  }
}

void AdaptiveImage::walk_histograms(IndexRange rows, size_t band_pixels, double most_summed, const Visit& visit) const {
  const PhotonImage& image = photons();
  const size_t bins = parts_[0].image.cube().info().bins;
  const bool counts_pixels = most_summed > 0;
  // An odd number of cache lines, so that neighbouring pixels do not push each other out.
  const size_t columns =
      (divide_up(window_.size() + (counts_pixels ? 1 : 0), NeighbourJob::kColumns) | 1U) * NeighbourJob::kColumns;
  // Each stretch opens all other images again.
  const size_t stretch_bytes = parts_.size() > 1 ? 16 * kBandBytes : kBandBytes;
  const size_t stretch_rows =
      std::max<size_t>(stretch_bytes / (image.width * columns * sizeof(float)), 2 * size_t{guide::kReachPx});
  Buffer read;
  std::vector<float> histograms;
  std::vector<float> summed;
  const auto hand_over = [&](const NeighbourJob& job) {
    const size_t pixels = job.rows.size() * job.width;
    histograms.resize(pixels * bins);
    summed.resize(counts_pixels ? pixels : 0);
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      const float* own = job.binned_values + pixel * columns;
      const float scale = counts_pixels ? std::min(static_cast<float>(most_summed) / own[window_.size()], 1.0F) : 1;
      std::transform(own, own + window_.size(), &histograms[pixel * bins + window_.begin],
                     [&](float count) { return scale * count; });
      if (counts_pixels) summed[pixel] = scale * own[window_.size()];
      job.binned[pixel].photons *= scale;
    }
    visit({job.rows.begin * job.width, CountsView::of(histograms, bins), {job.binned, pixels}, summed});
  };
  for (size_t first = rows.begin; first < rows.end; first += stretch_rows) {
    const IndexRange stretch{first, std::min(first + stretch_rows, rows.end)};
    const IndexRange seen = within_reach(stretch, guide::kReachPx, image.height);
    auto* values = read.reserve<float>(seen.size() * image.width * columns);
    prefer_huge_pages(values, seen.size() * image.width * columns * sizeof(float));
    read_histograms(seen, columns, counts_pixels, values);
    walk({.rows = stretch,
          .columns = columns,
          .values = values,
          .first_value_row = seen.begin,
          .skips_empty = !counts_pixels},
         band_pixels, hand_over);
  }
}

}  // namespace annflim
