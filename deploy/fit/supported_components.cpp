#include "deploy/fit/supported_components.h"

#include <algorithm>
#include <cmath>

#include "deploy/fit/component_selection.h"

namespace annflim {
namespace {

FitOptions with_one_component(FitOptions options, double shortest_ns) {
  options.bounds = with_components(options.bounds, 1);
  if (shortest_ns > 0) options.bounds.tau_ns[0].low = shortest_ns;
  return options;
}

}  // namespace

bool PixelLrt::keeps(const MapsView& several, size_t pixel, float lrt_statistic) const {
  const auto value = [&](Quantity quantity) { return several.value[quantity][pixel]; };
  const float tau1_ns = value(Quantity::kTau1);
  if (tau1_ns < scatter_ns && value(Quantity::kFraction1) * tau1_ns < kMostScatterFraction * value(Quantity::kTauMean))
    return false;
  const float photons = value(Quantity::kPhotons);
  float needed = std::max(critical_value, critical_per_photon * photons);
  if (usual_lrt_per_photon > 0) {
    const auto of_usual = static_cast<float>(critical_value_of_part(usual_lrt_per_photon, photons));
    if (of_usual == 0) return true;
    needed = std::min(needed, of_usual);
  }
  return !(lrt_statistic < needed);
}

SupportedComponents::SupportedComponents(const Instrument& instrument, const FitOptions& options, PixelLrt support)
    : several_(instrument, options),
      single_(instrument, with_one_component(options, support.shortest_single_ns)),
      single_outputs_(single_.outputs()),
      support_(support) {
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
  keep_supported_components(single, tile.pixels, several, support_);
}

void keep_supported_components(const MapsView& single, size_t pixels, const MapsView& maps, PixelLrt support) {
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const float lrt_statistic = single.value[Quantity::kDeviance][pixel] - maps.value[Quantity::kDeviance][pixel];
    if (std::isfinite(lrt_statistic) && !support.keeps(maps, pixel, lrt_statistic))
      take_fewer_components(single, 1, pixel, maps);
  }
}

}  // namespace annflim
