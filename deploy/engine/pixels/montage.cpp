#include "deploy/engine/pixels/montage.h"

#include <cmath>

#include "deploy/core/status.h"
#include "deploy/core/thread_pool.h"

namespace annflim {
namespace {

constexpr double kMostPixels = 1 << 19;

}  // namespace

Montage::Grid::Grid(size_t plane_height, size_t plane_columns, size_t planes)
    : plane_width(plane_columns),
      columns(static_cast<size_t>(std::ceil(std::sqrt(planes)))),
      step(static_cast<size_t>(
          std::ceil(std::sqrt(static_cast<double>(plane_height * plane_width * planes) / kMostPixels)))),
      tile_height(divide_up(plane_height, step)),
      tile_width(divide_up(plane_width, step)),
      height(divide_up(planes, columns) * (tile_height + 1) - 1),
      width(columns * (tile_width + 1) - 1) {}

template <class Copy>
void Montage::Grid::place(size_t plane, Copy copy) const {
  const size_t corner = plane / columns * (tile_height + 1) * width + plane % columns * (tile_width + 1);
  for (size_t y = 0; y < tile_height; ++y) {
    for (size_t x = 0; x < tile_width; ++x) copy((y * plane_width + x) * step, corner + y * width + x);
  }
}

Montage::Montage(const Maps& first, size_t planes)
    : grid_(first.height(), first.width(), planes), maps_(first.outputs(), grid_.height, grid_.width) {
  for (size_t pixel = 0; pixel < maps_.pixels(); ++pixel) {
    maps_.view().clear(pixel, status::kMasked);
    for (const Quantity count : {Quantity::kPhotons, Quantity::kRawPhotons}) maps_.view().set(count, pixel, 0, 0);
  }
}

void Montage::add(size_t plane, const Maps& maps) {
  grid_.place(plane, [&](size_t source, size_t target) { maps_.view().copy_pixel(maps.view(), source, target); });
}

LabelImage Montage::of_labels(size_t planes, const std::function<LabelImage(size_t plane)>& labels_of) {
  LabelImage own = labels_of(0);
  if (planes == 1) return own;
  const Grid grid(own.height, own.width, planes);
  LabelImage montage{grid.height, grid.width, std::vector<uint32_t>(grid.height * grid.width)};
  for (size_t plane = 0; plane < planes; ++plane) {
    if (plane > 0) own = labels_of(plane);
    grid.place(plane, [&](size_t source, size_t target) { montage.labels[target] = own.labels.at(source); });
  }
  return montage;
}

}  // namespace annflim
