#pragma once

#include <functional>

#include "deploy/core/maps.h"
#include "deploy/io/regions/label_image.h"

namespace annflim {

/// The planes side by side, thinned so that its size does not grow with their number. It is their picture, and an even
/// sample of their pixels.
class Montage {
 public:
  Montage(const Maps& first, size_t planes);

  void add(size_t plane, const Maps& maps);
  /// It has every so many'th row and column.
  size_t step() const { return grid_.step; }
  Maps release() { return std::move(maps_); }

  /// The same arrangement of each plane's labels. One plane stays as it is.
  static LabelImage of_labels(size_t planes, const std::function<LabelImage(size_t plane)>& labels_of);

 private:
  struct Grid {
    size_t plane_width, columns, step, tile_height, tile_width, height, width;

    Grid(size_t plane_height, size_t plane_columns, size_t planes);
    /// Calls `copy(source, target)` for each pixel of a plane that shows.
    template <class Copy>
    void place(size_t plane, Copy copy) const;
  };

  Grid grid_;
  Maps maps_;
};

}  // namespace annflim
