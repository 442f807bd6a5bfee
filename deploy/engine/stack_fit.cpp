#include "deploy/engine/stack_fit.h"

#include <algorithm>
#include <cmath>

#include "deploy/engine/adaptive/adaptive_fit.h"
#include "deploy/engine/pixel_flags.h"

namespace annflim {
namespace {

/// The planes side by side, thinned so that its size does not grow with their number. It is their picture, and an even
/// sample of their pixels.
class Montage {
 public:
  Montage(const Maps& first, size_t planes)
      : columns_(static_cast<size_t>(std::ceil(std::sqrt(planes)))),
        step_(static_cast<size_t>(std::ceil(std::sqrt(static_cast<double>(first.pixels() * planes) / kMostPixels)))),
        height_(divide_up(first.height(), step_)),
        width_(divide_up(first.width(), step_)),
        maps_(first.outputs(), divide_up(planes, columns_) * (height_ + 1) - 1, columns_ * (width_ + 1) - 1) {
    for (size_t pixel = 0; pixel < maps_.pixels(); ++pixel) {
      maps_.view().clear(pixel, status::kMasked);
      for (const Quantity count : {Quantity::kPhotons, Quantity::kRawPhotons}) maps_.view().set(count, pixel, 0, 0);
    }
  }

  void add(size_t plane, const Maps& maps) {
    const size_t corner = plane / columns_ * (height_ + 1) * maps_.width() + plane % columns_ * (width_ + 1);
    for (size_t y = 0; y < height_; ++y) {
      for (size_t x = 0; x < width_; ++x)
        maps_.copy_pixel(maps, (y * maps.width() + x) * step_, corner + y * maps_.width() + x);
    }
  }

  size_t step() const { return step_; }
  Maps release() { return std::move(maps_); }

 private:
  static constexpr double kMostPixels = 1 << 19;

  size_t columns_, step_, height_, width_;
  Maps maps_;
};

}  // namespace

Result fit_planes(Source& source, IndexRange frames, const Plan& plan, NeighbourImages* neighbours, ThreadPool& pool,
                  const PlaneSink& sink, const Progress& progress) {
  const size_t planes = source.planes().size();
  const auto fit_plane = [&](size_t plane) {
    const Progress of_plane = [&](double share) {
      if (progress) progress((static_cast<double>(plane) + share) / static_cast<double>(planes));
    };
    Result fit = neighbours != nullptr
                     ? fit_adaptively(neighbours->around(source, plane, frames, plan, pool), plan, pool, of_plane)
                     : fit_image(source.cube(plane, frames), plan, source.labels(plane), pool, of_plane);
    std::vector<size_t> clipped = source.clipped_pixels();
    if (plan.pixels.pool) {
      const PixelLabels labels = source.labels(plane);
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
