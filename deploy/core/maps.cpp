#include "deploy/core/maps.h"

#include <utility>

#include "deploy/core/huge_pages.h"

namespace annflim {

MapsView MapsView::from(size_t first) const {
  MapsView moved = *this;
  for (auto* maps : {&moved.value, &moved.sigma}) {
    for (float*& map : maps->items) {
      if (map != nullptr) map += first;
    }
  }
  moved.status += first;
  return moved;
}

void MapsView::copy_pixel(const MapsView& source, size_t source_pixel, size_t pixel) const {
  for (size_t index = 0; index < kQuantityCount; ++index) {
    const float* from = source.value.items[index];
    const float* error = source.sigma.items[index];
    if (from != nullptr)
      set(static_cast<Quantity>(index), pixel, from[source_pixel], error != nullptr ? error[source_pixel] : kNoValue);
  }
  status[pixel] = source.status[source_pixel];
}

MapsView MapsView::in(Scratch& scratch, std::span<const Output> outputs, size_t pixels) {
  MapsView view;
  for (const Output& output : outputs) {
    view.value[output.quantity] = scratch.take<float>(pixels);
    if (output.has_sigma) view.sigma[output.quantity] = scratch.take<float>(pixels);
  }
  view.value[Quantity::kPhotons] = scratch.take<float>(pixels);
  view.status = scratch.take<Status>(pixels);
  return view;
}

size_t MapsView::scratch_bytes(std::span<const Output> outputs, size_t pixels) {
  size_t maps = 1;
  for (const Output& output : outputs) maps += output.has_sigma ? 2 : 1;
  return maps * Scratch::bytes_for<float>(pixels) + Scratch::bytes_for<Status>(pixels);
}

Maps::Maps(std::vector<Output> outputs, size_t height, size_t width)
    : outputs_(std::move(outputs)), height_(height), width_(width) {
  const size_t bytes = MapsView::scratch_bytes(outputs_, pixels());
  prefer_huge_pages(storage_.reserve<std::byte>(bytes), bytes);
  Scratch storage(storage_, bytes);
  view_ = MapsView::in(storage, outputs_, pixels());
}

}  // namespace annflim
