#include "deploy/engine/image_fit.h"

#include <algorithm>

#include "deploy/engine/pixels/montage.h"
#include "deploy/engine/pixels/pixel_flags.h"

namespace annflim {
Result fit_planes(Source& source, IndexRange frames, const Plan& plan, NeighbourImages* neighbours, ThreadPool& pool,
                  const PlaneSink& sink, const Progress& progress) {
  const size_t planes = source.planes().size();
  const auto fit_plane = [&](size_t plane) {
    const Progress of_plane = [&](double fraction) {
      if (progress) progress((static_cast<double>(plane) + fraction) / static_cast<double>(planes));
    };
    Result fit = neighbours != nullptr
                     ? fit_adaptively(neighbours->around(source, plane, frames, plan, pool), plan, pool, of_plane)
                     : fit_image(source.cube(plane, frames), plan, source.labels(plane, frames), pool, of_plane);
    if (plan.pair)
      fit_anisotropy(source.open_pair(plane, frames), plan, *plan.pair, source.labels(plane, frames).outside(), fit,
                     pool);
    if (plan.pile_up_per_photon > 0 || plan.excess_noise != 1)
      widen_sigmas(
          plan.pile_up_per_photon / (plan.pixels.pool ? static_cast<double>(fit.pooled_pixels) : plan.per_map_pixel(1)),
          plan.excess_noise, fit.maps);
    std::vector<size_t> clipped = source.clipped_pixels();
    if (plan.pixels.pool) {
      const PixelLabels labels = source.labels(plane, frames);
      const auto is_kept = [&](size_t pixel) { return labels.mask() == nullptr || labels.mask()[pixel] != 0; };
      clipped.assign(std::ranges::any_of(clipped, is_kept) ? 1 : 0, 0);
    }
    flag_clipped(clipped, plan.pixels.bin_radius, fit.maps);
    if (sink) sink(plane, fit);
    return fit;
  };
  if (!source.is_stack()) return fit_plane(0);

  std::unique_ptr<Montage> montage;
  std::vector<double> decay(source.info().bins);
  size_t pooled_pixels = 0;
  MapTotals totals;
  for (size_t plane = 0; plane < planes; ++plane) {
    const Result fit = fit_plane(plane);
    if (!montage) montage = std::make_unique<Montage>(fit.maps, planes);
    montage->add(plane, fit.maps);
    totals.add(fit.maps);
    pooled_pixels += fit.pooled_pixels;
    std::ranges::transform(decay, fit.decay, decay.begin(), std::plus());
  }
  Result result = Result::of(plan, montage->release(), std::move(decay), pooled_pixels);
  result.stack = {planes, montage->step(), totals};
  return result;
}

}  // namespace annflim
