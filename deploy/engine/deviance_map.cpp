#include "deploy/engine/deviance_map.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/decay/decay_model.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {
namespace {

/// The mean deviance of one Poisson count.
class MeanDeviance {
 public:
  MeanDeviance() {
    for (size_t index = 1; index < table_.size(); ++index) {
      const double mean = std::pow(static_cast<double>(index) / kStepsPerRoot, 2);
      double probability = std::exp(-mean);
      for (int count = 1; count < 120; ++count) {
        probability *= mean / count;
        table_[index] += 2 * probability * count * std::log(count / mean);
      }
    }
  }

  double operator()(double mean) const {
    if (mean < 0.01) return -2 * mean * std::log(std::max(mean, 1e-300));
    const double place = kStepsPerRoot * std::sqrt(mean);
    if (place >= static_cast<double>(table_.size() - 1)) return 1 + 1 / (6 * mean);
    const auto whole = static_cast<size_t>(place);
    return std::lerp(table_[whole], table_[whole + 1], place - static_cast<double>(whole));
  }

 private:
  static constexpr double kStepsPerRoot = 50;
  std::array<double, 256> table_{};
};

}  // namespace

void add_deviance(const Instrument& instrument, const Ranges& bounds, CountsView counts, const MapsView& maps,
                  ThreadPool& pool) {
  constexpr size_t kTilePixels = 256;
  static const MeanDeviance mean_deviance;
  const DecayModel model(instrument);
  const auto fitted =
      1 + std::ranges::count_if(bounds.parameters(), [&](Quantity quantity) { return !bounds.of(quantity).fixed(); });
  pool.parallel_for(divide_up(counts.pixels, kTilePixels), [&](size_t tile, size_t /*worker*/) {
    std::vector<double> expected(model.bins());
    std::vector<double> histogram(model.bins());
    for (size_t pixel = tile * kTilePixels; pixel < std::min((tile + 1) * kTilePixels, counts.pixels); ++pixel) {
      float& deviance = maps.value[Quantity::kDeviance][pixel] = kNoValue;
      if ((maps.status[pixel] & status::kNoEstimate) != 0) continue;
      DecayParameters decay = parameters_at(maps, pixel, bounds.components);
      if (bounds.background.fixed()) decay.background = bounds.background.low;
      model.shape(decay, expected);
      counts.slice(pixel, 1).visit([&](const auto* samples) {
        std::copy_n(samples + instrument.window.begin, histogram.size(), histogram.begin());
      });
      double usual = 0;
      for (double& count : expected) usual += mean_deviance(count *= maps.value[Quantity::kPhotons][pixel]);
      deviance = static_cast<float>(poisson_deviance(histogram, expected) /
                                    std::max(usual - static_cast<double>(fitted), usual / 2));
    }
  });
}

}  // namespace annflim
