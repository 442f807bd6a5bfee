#include "deploy/engine/result.h"

namespace annflim {

void MapTotals::add(const Maps& maps) {
  pixels += maps.pixels();
  for (const Output& output : maps.outputs()) {
    if (output.quantity != Quantity::kAmplitude) moments[output.quantity].add(Moments(maps.value(output.quantity)));
  }
  for (const uint8_t bits : maps.status()) ++by_status[bits];
}

MapTotals Result::totals() const {
  if (stack) return stack->totals;
  MapTotals own;
  own.add(maps);
  return own;
}

}  // namespace annflim
