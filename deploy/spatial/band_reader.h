#pragma once

#include <functional>
#include <vector>

#include "deploy/core/status.h"
#include "deploy/core/thread_pool.h"
#include "deploy/io/cube.h"

namespace annflim {

/// Some rows of an image, as uint16 or float counts.
struct Band {
  size_t first_pixel;
  CountsView raw;
  CountsView binned;  ///< Each pixel with its neighbours; the same as `raw` for a radius of 0.
};

/// Visits an image band by band, so that memory follows the band and not the image. `wanted_pixels` asks for
/// bands that are large enough to keep many threads or a GPU busy.
void for_each_band(Cube& cube, size_t bin_radius, ThreadPool& pool, const std::function<void(const Band&)>& visit,
                   size_t wanted_pixels = 0);

/// The rows or columns that binning sums for one of them.
inline IndexRange within_reach(size_t place, size_t radius, size_t size) {
  return {place - std::min(place, radius), std::min(place + radius + 1, size)};
}
inline IndexRange within_reach(IndexRange places, size_t radius, size_t size) {
  return {within_reach(places.begin, radius, size).begin, within_reach(places.end - 1, radius, size).end};
}

/// Turns uint32 counts into uint16 where they fit, and into float otherwise.
CountsView narrowed(CountsView counts, Buffer& buffer);

/// The sum of all pixels but those that are 1 in `outside`, which may be empty.
std::vector<double> pooled_decay(Cube& cube, ThreadPool& pool, std::span<const Status> outside = {});

/// The sums of the field's 3 x 3 parts.
struct FieldDecays {
  static constexpr size_t kSide = 3;

  std::vector<std::vector<double>> parts;
  size_t pixels = 0;
  std::vector<float> pixel_photons;  ///< Of an even sample of those pixels.

  void add(const FieldDecays& other);
  std::vector<double> sum() const;
};

/// With `may_sample`, of rows from all over a large image, if they hold photons enough to place its pulse.
FieldDecays field_decays(Cube& cube, ThreadPool& pool, std::span<const Status> outside, bool may_sample);

/// Adds to `decay` the pixels that `status` does not mark as `skipped`, in an order that no thread count changes.
void add_pixels(CountsView counts, const Status* status, Status skipped, ThreadPool& pool, std::vector<double>& decay);

}  // namespace annflim
