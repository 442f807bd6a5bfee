#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

namespace annflim {

/// A closed range of values. Equal ends fix a parameter.
struct Interval {
  double low = 0;
  double high = 0;

  double span() const { return high - low; }
  bool fixed() const { return low == high; }
  bool contains(double value) const { return low <= value && value <= high; }
  double clamp(double value) const { return std::clamp(value, low, high); }
  double at(double fraction) const { return low + fraction * span(); }
  bool operator==(const Interval&) const = default;
};

/// As a flag takes it: LOW:HIGH, or one value.
std::string to_string(Interval interval);

/// The indices from `begin` up to, but without, `end`.
struct IndexRange {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool operator==(const IndexRange&) const = default;
};

}  // namespace annflim
