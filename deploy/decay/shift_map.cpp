#include "deploy/decay/shift_map.h"
#include "deploy/core/statistics.h"

#include <algorithm>
#include <cmath>

namespace annflim {
namespace {

struct Between {
  size_t first, second;
  double fraction;
};

Between between(double fraction, size_t blocks) {
  if (blocks == 1) return {0, 0, 0};
  const double place = fraction * static_cast<double>(blocks) - 0.5;
  const double first = std::clamp(std::floor(place), 0.0, static_cast<double>(blocks - 2));
  return {static_cast<size_t>(first), static_cast<size_t>(first) + 1, place - first};
}

}  // namespace

double ShiftMap::rms_ns() const { return Moments(shift_ns).rms(); }

double ShiftMap::at(double y, double x) const {
  const Between row = between(y, rows);
  const Between column = between(x, columns);
  const auto along = [&](size_t index) {
    return std::lerp(shift_ns[index * columns + column.first], shift_ns[index * columns + column.second],
                     column.fraction);
  };
  return std::lerp(along(row.first), along(row.second), row.fraction);
}

}  // namespace annflim
