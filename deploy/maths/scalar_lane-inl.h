// The lane type of one pixel at a time. The includer has included <cmath> and defined Real. See README.md.

using Lane = Real;
using Mask = bool;
constexpr size_t kLanes = 1;

using std::abs;
using std::exp;
using std::log;
using std::sqrt;

ANNFLIM_HOT Lane mul_add(Lane a, Lane b, Lane c) { return a * b + c; }
ANNFLIM_HOT Lane choose(Mask mask, Lane yes, Lane no) { return mask ? yes : no; }
ANNFLIM_HOT Lane min(Lane a, Lane b) { return a < b ? a : b; }
ANNFLIM_HOT Lane max(Lane a, Lane b) { return a > b ? a : b; }
ANNFLIM_HOT bool any(Mask mask) { return mask; }
template <class Value>
ANNFLIM_HOT Lane look_up(const Value* table, Lane index) {
  return table[static_cast<int>(index)];
}
/// Of a value that is not negative.
ANNFLIM_HOT Lane nearest_whole(Lane value) {
  return static_cast<Lane>(static_cast<int>(value + Real(0.5)));
}  // NOLINT(bugprone-incorrect-roundings)
ANNFLIM_HOT Lane load(const float* values) { return *values; }
ANNFLIM_HOT Lane load_first(const float* values, size_t /*count*/) { return *values; }
template <class Value>
ANNFLIM_HOT void store_first(Lane lane, Value* values, size_t /*count*/) {
  *values = static_cast<Value>(lane);
}
