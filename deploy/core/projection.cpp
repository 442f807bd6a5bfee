#include "deploy/core/projection.h"

#include <algorithm>
#include <cmath>

#include "deploy/core/thread_pool.h"

namespace annflim {

Projection::Projection(std::span<const float> weights, IndexRange bins_of_window) : window(bins_of_window) {
  const size_t bins = window.size();
  const size_t pairs = divide_up(bins, 2);
  const size_t padded = round_up(weights.size() / bins, kColumns);
  Scratch memory(storage, Scratch::bytes_for<float>(padded * bins) + Scratch::bytes_for<int16_t>(padded * pairs * 2));
  auto* as_floats = memory.take<float>(padded * bins);
  auto* as_integers = memory.take<int16_t>(padded * pairs * 2);
  std::fill_n(as_floats, padded * bins, 0.0F);
  std::fill_n(as_integers, padded * pairs * 2, int16_t{0});

  for (size_t column = 0; column < weights.size() / bins; ++column) {
    const auto own = weights.subspan(column * bins, bins);
    const auto [lowest, highest] = std::ranges::minmax(own);
    unit.push_back(std::max({-lowest, highest, 1e-30F}) / 32767);
    const size_t block = column / kColumns;
    for (size_t bin = 0; bin < bins; ++bin) {
      // An odd bin at the end is read together with the one before it, so as not to read past the histogram.
      const size_t half = bin + 1 == bins ? 1 : bin % 2;
      const float weight = own[bin] / unit.back();
      as_floats[(block * bins + bin) * kColumns + column % kColumns] = weight;
      as_integers[((block * pairs + bin / 2) * kColumns + column % kColumns) * 2 + half] =
          static_cast<int16_t>(std::lround(weight));
    }
  }
  floats = as_floats;
  integers = as_integers;
}

Projection Projection::of_sums(size_t columns) {
  Projection projection({}, {0, kColumns});
  projection.unit.assign(columns, 1);
  projection.floats = nullptr;
  return projection;
}

size_t Projection::scratch_bytes() const {
  return Scratch::bytes_for<float>(kColumns * kMostBlockPixels) + Scratch::bytes_for<float>(kMostBlockPixels) +
         Scratch::bytes_for<float>(window.size());
}

}  // namespace annflim
