#include "deploy/engine/derived/derived_maps.h"

#include <algorithm>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/fit/pooled_fit.h"

namespace annflim {

void add_deviance(const Instrument& instrument, const Blank& blank, const Ranges& bounds, CountsView counts,
                  const MapsView& maps, ThreadPool& pool) {
  constexpr size_t kTilePixels = 256;
  const DecayModel model(instrument);
  const Response response = instrument.response();
  const int fitted = free_parameters(bounds);
  pool.parallel_for(divide_up(counts.pixels, kTilePixels), [&](size_t tile, size_t /*worker*/) {
    std::vector<double> expected(model.bins());
    std::vector<double> histogram(model.bins());
    for (size_t pixel = tile * kTilePixels; pixel < std::min((tile + 1) * kTilePixels, counts.pixels); ++pixel) {
      float& deviance = maps.value[Quantity::kDeviance][pixel] = kNoValue;
      if ((maps.status[pixel] & status::kNoEstimate) != 0) continue;
      DecayParameters decay = parameters_at(maps, pixel, bounds.components);
      if (bounds.background.fixed()) decay.background = bounds.background.low;
      if (bounds.scatter.fixed()) decay.scatter = bounds.scatter.low;
      counts.slice(pixel, 1).visit([&](const auto* samples) {
        std::copy_n(samples + instrument.window.begin, histogram.size(), histogram.begin());
      });
      model.shape(decay, expected);
      scale_to_counts(response, blank, histogram, expected);
      deviance = static_cast<float>(reduced_deviance(response, histogram, expected, fitted));
    }
  });
}

}  // namespace annflim
