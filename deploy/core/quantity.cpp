#include "deploy/core/quantity.h"

namespace annflim {

const QuantityInfo& describe(Quantity quantity) { return kQuantities.at(static_cast<size_t>(quantity)); }

std::optional<Quantity> find_quantity(std::string_view name) {
  for (size_t index = 0; index < kQuantityCount; ++index) {
    if (kQuantities[index].name == name) return static_cast<Quantity>(index);
  }
  return std::nullopt;
}

}  // namespace annflim
