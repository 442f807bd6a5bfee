#pragma once

#include <cstddef>
#include <vector>

namespace annflim {

/// How much later the pulse comes in each part of the field than on average.
struct ShiftMap {
  static constexpr size_t kMostSide = 2048;

  size_t rows = 1, columns = 1;
  std::vector<float> shift_ns;  ///< At the centres of equal blocks, row after row.

  /// Bilinear, and continued to the edges. `y` and `x` are fractions of the image's height and width.
  double at(double y, double x) const;
  double rms_ns() const;
};

}  // namespace annflim
