#include <cmath>
#include <numeric>
#include <random>

#include "deploy/spatial/adaptive/guide.h"
#include "deploy/spatial/adaptive/photon_image.h"
#include "tests/support/harness.h"

namespace annflim::testing {
namespace {

/// Stripes of two brightnesses and delays, with a masked one and two zones.
PhotonImage striped(size_t height, size_t width) {
  std::mt19937_64 random(1);
  PhotonImage image{height, width};
  for (size_t pixel = 0; pixel < height * width; ++pixel) {
    const size_t stripe = (pixel / width + 2 * (pixel % width)) / 23;
    const auto photons = static_cast<float>(std::poisson_distribution(stripe % 2 == 0 ? 1.5 : 30)(random));
    DelaySums& sums = image.sums.emplace_back(DelaySums{photons});
    for (float& delay : sums.delay)
      delay = std::normal_distribution<float>()(random) * std::sqrt(photons) + (stripe % 3 == 0 ? 0.3F * photons : 0);
    image.zones.push_back(stripe == 2 ? 0 : stripe < 4 ? 1 : 2);
  }
  return image;
}

struct Activations {
  size_t height, width, channels;
  std::vector<double> values = std::vector<double>(height * width * channels);

  double& at(size_t y, size_t x, size_t channel) { return values[(y * width + x) * channels + channel]; }
  template <class Value>
  Activations& fill(Value value) {
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = value(index / channels / width, index / channels % width, index % channels);
    return *this;
  }
};

/// The U-Net as guide_tables.h defines it.
Activations by_definition(const GuideWeights& weights, Activations now) {
  std::vector<Activations> finer;
  for (size_t index = 0; index < guide::kLayers.size(); ++index) {
    const guide::Layer& layer = guide::kLayers[index];
    if (layer.level > finer.size()) {
      Activations& fine = finer.emplace_back(now);
      now = Activations{now.height / 2, now.width / 2, now.channels}.fill([&](size_t y, size_t x, size_t k) {
        return (fine.at(2 * y, 2 * x, k) + fine.at(2 * y, 2 * x + 1, k) + fine.at(2 * y + 1, 2 * x, k) +
                fine.at(2 * y + 1, 2 * x + 1, k)) /
               4;
      });
    } else if (layer.level < finer.size()) {
      Activations fine = finer.back();
      finer.pop_back();
      now = fine.fill([&](size_t y, size_t x, size_t k) { return fine.at(y, x, k) + now.at(y / 2, x / 2, k); });
    }
    now = Activations{now.height, now.width, layer.outputs}.fill([&](size_t y, size_t x, size_t output) {
      double sum = weights.layers[index].bias[output];
      for (size_t tap = 0; tap < 9; ++tap) {
        const size_t row = y + tap / 3 - 1;
        const size_t column = x + tap % 3 - 1;
        for (size_t input = 0; row < now.height && column < now.width && input < layer.inputs; ++input)
          sum += weights.layers[index].weight[(output * 9 + tap) * layer.inputs + input] * now.at(row, column, input);
      }
      return sum > 0 || index + 1 == guide::kLayers.size() ? sum : guide::kLeak * sum;
    });
  }
  return now;
}

std::vector<float> outputs_of(const PhotonImage& image, IndexRange rows) {
  std::vector<float> outputs;
  Guide::built_in().run(
      image.height, image.width, rows,
      [&](IndexRange part, float* inputs, size_t row_floats) { fill_guide_inputs(image, part, inputs, row_floats); },
      [&](size_t /*row*/, const float* row) {
        outputs.insert(outputs.end(), row, row + image.width * guide::kOutputs);
      });
  return outputs;
}

TEST(Guide, IsItsDefinitionOnEveryTarget) {
  const PhotonImage image = striped(45, 51);
  std::vector<float> inputs(size_t{48} * 52 * guide::kInputs);
  fill_guide_inputs(image, {0, image.height}, inputs.data(), 52 * guide::kInputs);
  Activations expected =
      by_definition(Guide::built_in().weights(), {48, 52, guide::kInputs, {inputs.begin(), inputs.end()}});
  on_every_target([&] {
    const std::vector<float> found = outputs_of(image, {0, image.height});
    for (size_t index = 0; index < found.size(); ++index) {
      const size_t pixel = index / guide::kOutputs;
      ASSERT_NEAR(found[index], expected.at(pixel / image.width, pixel % image.width, index % guide::kOutputs), 2e-3)
          << pixel;
    }
  });
}

TEST(Guide, BandsHaveNoSeams) {
  const PhotonImage image = striped(150, 9);
  const std::vector<float> whole = outputs_of(image, {0, image.height});
  for (const size_t cut : {1, 31, 72, 73, 74, 75, 149}) {
    std::vector<float> joined = outputs_of(image, {0, cut});
    std::ranges::copy(outputs_of(image, {cut, image.height}), std::back_inserter(joined));
    EXPECT_TRUE(joined == whole) << cut;
  }
}

TEST(Guide, RefusesWeightsThatFailTheirCheck) {
  GuideWeights weights = Guide::built_in().weights();
  weights.layers.back().bias[0] += 0.1F;
  EXPECT_THAT(error_of([&] { const Guide changed(weights); }), HasSubstr("fails its self-check"));
}

TEST(NeighbourSums, AreTheirDefinitionOnEveryTarget) {
  constexpr size_t kColumns = 32;
  PhotonImage image = striped(41, 37);
  ThreadPool pool(2);
  std::vector<Guidance> guidance(image.sums.size());
  Guide::built_in().guide(image, pool, guidance.data());
  std::vector<float> values;
  for (const DelaySums& sums : image.sums) {
    image.variances.push_back(sums.photons * (values.size() % 3 == 0 ? 0.7F : 1.2F));
    for (size_t column = 0; column < kColumns; ++column)
      values.push_back(sums.delay[column % 3] + static_cast<float>(column) * sums.photons);
  }
  const IndexRange rows{14, 41};
  std::vector<float> sums(rows.size() * image.width * kColumns);
  std::vector<BinnedPixel> binned(rows.size() * image.width);
  for (const bool is_plain : {true, false}) {
    on_every_target([&] {
      sum_weighted_neighbours(
          {image.height, image.width, guidance.data(), image.sums.data(), is_plain ? nullptr : image.variances.data(),
           is_plain ? nullptr : image.zones.data(), rows, kColumns, &values[2 * image.width * kColumns], 2, true,
           sums.data(), binned.data()},
          pool);
      for (size_t index = 0; index < binned.size(); ++index) {
        const size_t pixel = rows.begin * image.width + index;
        double photons = 0;
        double variance = 0;
        double moment = 0;
        double value = 0;
        for (size_t other = 0; other < guidance.size(); ++other) {
          if (!is_plain && (image.is_masked(pixel) || image.zones[other] != image.zones[pixel])) continue;
          const auto place = [&](size_t at) { return std::div(static_cast<int>(at), static_cast<int>(image.width)); };
          const double distance2 =
              std::pow(place(other).quot - place(pixel).quot, 2) + std::pow(place(other).rem - place(pixel).rem, 2);
          double unlike = guidance[pixel].falloff_per_px2 * distance2;
          for (size_t k = 0; k < Guidance::kTraits; ++k)
            unlike += guidance[pixel].sharpness * std::pow(guidance[pixel].traits[k] - guidance[other].traits[k], 2);
          const double weight =
              std::max(1 - std::pow(distance2 / 169, 2), 0.0) * std::pow(std::max(1 - unlike, 0.0), 4);
          photons += weight * image.sums[other].photons;
          variance += weight * weight * (is_plain ? image.sums[other].photons : image.variances[other]);
          moment += weight * image.sums[other].photons * distance2;
          value += weight * values[other * kColumns + 8 + index % 24];
        }
        const double scale = variance > guide::kLeastVariance ? photons / variance : 0;
        ASSERT_NEAR(binned[index].photons, scale * photons, 2e-3 * scale * photons) << pixel;
        ASSERT_NEAR(binned[index].radius_px, scale > 0 ? std::sqrt(2 * moment / photons) : 0, 0.01) << pixel;
        ASSERT_NEAR(sums[index * kColumns + 8 + index % 24], scale * value, 2e-3 * std::abs(scale * value)) << pixel;
      }
    });
  }
}

TEST(NeighbourSums, ReadNoRowBeyondTheirReach) {
  constexpr size_t kColumns = NeighbourJob::kColumns;
  const PhotonImage image = striped(30, 20);
  const std::vector<Guidance> guidance(image.sums.size(), {{}, 0, 1e-4F});
  ThreadPool pool(1);
  for (const size_t rows : {1, 2, 3}) {
    std::vector<float> values(image.sums.size() * kColumns, NAN);
    std::fill_n(values.begin(), (rows + guide::kReachPx) * image.width * kColumns, 1.0F);
    std::vector<float> sums(rows * image.width * kColumns);
    std::vector<BinnedPixel> binned(rows * image.width);
    on_every_target([&] {
      sum_weighted_neighbours({image.height,
                               image.width,
                               guidance.data(),
                               image.sums.data(),
                               nullptr,
                               nullptr,
                               {0, rows},
                               kColumns,
                               values.data(),
                               0,
                               false,
                               sums.data(),
                               binned.data()},
                              pool);
      EXPECT_TRUE(std::ranges::all_of(sums, [](float sum) { return std::isfinite(sum); })) << rows;
    });
  }
}

TEST(DelayWeights, AreWhiteUnderThePooledDecayAndTheFirstGrowsWithTheDelay) {
  constexpr size_t kBins = 100;
  constexpr size_t kRise = 15;
  std::vector<double> decay(kBins);
  for (size_t step = 0; step < kBins; ++step)
    decay[(kRise + step) % kBins] = 1e6 * std::exp(-0.04 * static_cast<double>(step));
  const std::vector<float> weights = delay_weights(decay);
  const auto mean = [&](const auto& value) {
    double sum = 0;
    for (size_t bin = 0; bin < kBins; ++bin) sum += decay[bin] * value(bin);
    return sum / std::reduce(decay.begin(), decay.end());
  };
  for (size_t a = 0; a < DelaySums::kDelays; ++a) {
    EXPECT_NEAR(mean([&](size_t bin) { return weights[a * kBins + bin]; }), 0, 1e-4);
    for (size_t b = 0; b <= a; ++b)
      EXPECT_NEAR(mean([&](size_t bin) { return weights[a * kBins + bin] * weights[b * kBins + bin]; }), a == b ? 1 : 0,
                  1e-4);
  }
  for (size_t step = 1; step < kBins; ++step)
    EXPECT_GT(weights[(kRise + step) % kBins], weights[(kRise + step - 1) % kBins]);
  for (const float weight : delay_weights(std::vector<double>(2))) EXPECT_TRUE(std::isfinite(weight));
}

}  // namespace
}  // namespace annflim::testing
