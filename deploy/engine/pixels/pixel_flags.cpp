#include "deploy/engine/pixels/pixel_flags.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/status.h"
#include "deploy/spatial/band_reader.h"

namespace annflim {

void flag_clipped(std::span<const size_t> pixels, size_t bin_radius, Maps& maps) {
  for (const size_t pixel : pixels) {
    const IndexRange rows = within_reach(pixel / maps.width(), bin_radius, maps.height());
    const IndexRange columns = within_reach(pixel % maps.width(), bin_radius, maps.width());
    for (size_t y = rows.begin; y < rows.end; ++y) {
      for (size_t x = columns.begin; x < columns.end; ++x) maps.flag(y * maps.width() + x, status::kClipped);
    }
  }
}

void widen_sigmas(double per_photon, double excess_noise, Maps& maps) {
  const std::span<const float> photons = maps.value(counted_in(maps));
  for (float* sigmas : maps.view().sigma.items) {
    for (size_t pixel = 0; sigmas != nullptr && pixel < photons.size(); ++pixel)
      sigmas[pixel] *= static_cast<float>(std::sqrt(excess_noise * (1 + per_photon * photons[pixel])));
  }
}

double distance_outside_semicircle(double g, double s) {
  return std::max(std::sqrt((g - 0.5) * (g - 0.5) + s * s) - 0.5, -s);
}

void flag_outside_semicircle(Maps& maps) {
  // The sums are exact to about this.
  constexpr double kLeastDistance = 0.005;
  const std::span<const float> g = maps.value(Quantity::kG);
  const std::span<const float> s = maps.value(Quantity::kS);
  const std::span<const float> g_sigma = maps.sigma(Quantity::kG);
  const std::span<const float> s_sigma = maps.sigma(Quantity::kS);
  for (size_t pixel = 0; pixel < g.size(); ++pixel) {
    if (distance_outside_semicircle(g[pixel], s[pixel]) > kLeastDistance + 3 * std::max(g_sigma[pixel], s_sigma[pixel]))
      maps.flag(pixel, status::kOutsideSemicircle);
  }
}

}  // namespace annflim
