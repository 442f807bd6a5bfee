#include "tests/gpu/binning_cases.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace annflim::gpu_check {
namespace {

constexpr size_t kColumns = NeighbourJob::kColumns;

struct Activations {
  Activations(size_t rows, size_t columns, size_t depth)
      : height(rows), width(columns), channels(depth), values(rows * columns * depth) {}

  double& at(size_t y, size_t x, size_t channel) { return values[(y * width + x) * channels + channel]; }

  template <class Body>
  void for_each(Body body) {
    for (size_t index = 0; index < values.size(); ++index)
      body(index / channels / width, index / channels % width, index % channels, values[index]);
  }

  size_t height, width, channels;
  std::vector<double> values;
};

Activations convolve(Activations& source, const std::vector<float>& weights, const std::vector<float>& bias) {
  Activations target(source.height, source.width, bias.size());
  target.for_each([&](size_t y, size_t x, size_t output, double& sum) {
    sum = bias[output];
    for (size_t tap = 0; tap < 9; ++tap) {
      const size_t row = y + tap / 3 - 1;
      const size_t column = x + tap % 3 - 1;
      for (size_t input = 0; row < source.height && column < source.width && input < source.channels; ++input)
        sum += weights[(output * 9 + tap) * source.channels + input] * source.at(row, column, input);
    }
  });
  return target;
}

std::vector<float> normal_values(size_t count, double sigma, std::mt19937& random) {
  std::normal_distribution<float> normal(0, static_cast<float>(sigma));
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

double weight_of(const Guidance& own, const Guidance& other, double distance_px2) {
  double unlikeness = own.falloff_per_px2 * distance_px2;
  for (size_t k = 0; k < Guidance::kTraits; ++k)
    unlikeness += own.sharpness * std::pow(own.traits[k] - other.traits[k], 2);
  return std::pow(std::max(1 - unlikeness, 0.0), 4) * guide::taper(static_cast<float>(distance_px2));
}

}  // namespace

GuideCase::GuideCase(size_t rows, size_t columns) : height(rows), width(columns) {
  std::mt19937 random(3);
  for (const guide::Layer& layer : guide::kLayers) {
    const size_t taps = 9 * layer.inputs;
    tensors.push_back(normal_values(layer.outputs * taps, std::sqrt(1.5 / static_cast<double>(taps)), random));
    tensors.push_back(normal_values(layer.outputs, 0.1, random));
  }
  inputs = normal_values(height * width * guide::kInputs, 1, random);
}

std::vector<double> GuideCase::solve() const {
  Activations current(height, width, guide::kInputs);
  std::ranges::copy(inputs, current.values.begin());
  std::vector<Activations> finer;
  for (size_t index = 0; index < guide::kLayers.size(); ++index) {
    if (guide::kLayers[index].level > finer.size()) {
      finer.push_back(current);
      current = Activations(current.height / 2, current.width / 2, current.channels);
      finer.back().for_each(
          [&](size_t y, size_t x, size_t k, double fine) { current.at(y / 2, x / 2, k) += fine / 4; });
    } else if (guide::kLayers[index].level < finer.size()) {
      finer.back().for_each([&](size_t y, size_t x, size_t k, double& fine) { fine += current.at(y / 2, x / 2, k); });
      current = finer.back();
      finer.pop_back();
    }
    current = convolve(current, tensors[2 * index], tensors[2 * index + 1]);
    if (index + 1 == guide::kLayers.size()) break;
    for (double& value : current.values) value = std::max(value, guide::kLeak * value);
  }
  return current.values;
}

NeighbourCase::NeighbourCase(size_t height, size_t width) {
  std::mt19937 random(4);
  std::uniform_real_distribution<float> uniform;
  std::poisson_distribution<int> photons(10);
  for (size_t pixel = 0; pixel < height * width; ++pixel) {
    Guidance& own = guidance.emplace_back(
        Guidance{.sharpness = uniform(random), .falloff_per_px2 = 0.005F + 0.05F * uniform(random)});
    std::ranges::generate(own.traits, [&] { return uniform(random); });
    sums.push_back({static_cast<float>(photons(random))});
    zones.push_back(pixel % 37 == 36 ? 0 : 3 * (pixel % width) < width ? 1 : 2);
    for (size_t k = 0; k < kColumns; ++k) values.push_back(sums.back().photons * uniform(random));
  }
  binned_values.resize(values.size());
  binned.resize(sums.size());
  job = {height, width, guidance.data(),      sums.data(),  nullptr, zones.data(), {0, height}, kColumns, values.data(),
         0,      true,  binned_values.data(), binned.data()};
}

std::vector<double> NeighbourCase::solve() const {
  constexpr size_t kReach = guide::kReachPx;
  std::vector<double> expected(values.size());
  for (size_t pixel = 0; pixel < sums.size(); ++pixel) {
    const std::span own = std::span(expected).subspan(pixel * kColumns, kColumns);
    double photons = 0;
    double variance = 0;
    for (size_t place = 0; zones[pixel] != 0 && place < (2 * kReach + 1) * (2 * kReach + 1); ++place) {
      const size_t down = place / (2 * kReach + 1);
      const size_t across = place % (2 * kReach + 1);
      const size_t y = pixel / job.width + down - kReach;
      const size_t x = pixel % job.width + across - kReach;
      const size_t other = y * job.width + x;
      if (y >= job.height || x >= job.width || zones[other] != zones[pixel]) continue;
      const double distance_px2 =
          std::pow(static_cast<double>(down) - kReach, 2) + std::pow(static_cast<double>(across) - kReach, 2);
      const double weight = weight_of(guidance[pixel], guidance[other], distance_px2);
      photons += weight * sums[other].photons;
      variance += weight * weight * sums[other].photons;
      for (size_t k = 0; k < kColumns; ++k) own[k] += weight * values[other * kColumns + k];
    }
    for (double& sum : own) sum *= variance > 0 ? photons / variance : 0;
  }
  return expected;
}

}  // namespace annflim::gpu_check
