#include "deploy/core/interval.h"

#include <fmt/format.h>

namespace annflim {

std::string to_string(Interval interval) {
  if (interval.fixed()) return fmt::format("{:g}", interval.low);
  return fmt::format("{:g}:{:g}", interval.low, interval.high);
}

}  // namespace annflim
