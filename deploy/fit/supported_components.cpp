#include "deploy/fit/supported_components.h"

#include <algorithm>

#include "deploy/core/status.h"

namespace annflim {
namespace {

FitOptions with_one_component(FitOptions options) {
  const Interval all = options.bounds.of(Quantity::kTauMean);
  options.bounds.components = 1;
  // With room above a known donor, so that noise goes both ways.
  options.bounds.tau_ns[0] = {all.low, 2 * all.high};
  return options;
}

}  // namespace

SupportedComponents::SupportedComponents(const Instrument& instrument, const FitOptions& options)
    : several_(instrument, options),
      single_(instrument, with_one_component(options)),
      single_outputs_(single_.outputs()) {
  single_outputs_.push_back({Quantity::kDeviance});
}

size_t SupportedComponents::scratch_bytes() const {
  return several_.scratch_bytes() + MapsView::scratch_bytes(single_outputs_, tile_pixels()) +
         Scratch::bytes_for<float>(tile_pixels());
}

void SupportedComponents::fit(CountsView tile, const MapsView& maps, Scratch scratch) const {
  MapsView several = maps;
  several.value[Quantity::kDeviance] = scratch.take<float>(tile.pixels);
  MapsView single = MapsView::in(scratch, single_outputs_, tile.pixels);
  single.value[Quantity::kPhotons] = maps.value[Quantity::kPhotons];
  several_.fit(tile, several, scratch);
  single_.fit(tile, single, scratch);
  keep_supported_components(single, tile.pixels, several);
}

void keep_supported_components(const MapsView& single, size_t pixels, const MapsView& maps) {
  // Chance gains this much in about one pixel of a hundred.
  constexpr float kClearGain = 7;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    if (!(single.value[Quantity::kDeviance][pixel] - maps.value[Quantity::kDeviance][pixel] < kClearGain)) continue;
    for (const Quantity quantity :
         {Quantity::kTauMean, Quantity::kTauIntensity, Quantity::kTau1, Quantity::kTau2, Quantity::kTau3}) {
      maps.set(quantity, pixel, single.value[Quantity::kTau1][pixel], single.sigma[Quantity::kTau1][pixel]);
    }
    for (const Quantity quantity : {Quantity::kAmplitude, Quantity::kBackground, Quantity::kScatter}) {
      if (single.value[quantity] != nullptr)
        maps.set(quantity, pixel, single.value[quantity][pixel], single.sigma[quantity][pixel]);
    }
    for (const Quantity quantity : kFractions) {
      if (float* fraction = maps.value[quantity]) fraction[pixel] = 0;
    }
    maps.status[pixel] = single.status[pixel] | status::kUnresolved;
  }
}

}  // namespace annflim
