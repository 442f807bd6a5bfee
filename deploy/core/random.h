#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace annflim {

/// A SplitMix64 stream. Each point or pixel has its own, named by a seed and an index, so that neither the number of
/// threads nor the standard library's version changes what is drawn.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(mix(mix(seed + kStep) ^ stream)) {}

  uint64_t next() { return mix(state_ += kStep); }
  /// From 0 up to, but without, 1.
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  double normal();
  size_t below(size_t end) { return next() % end; }

  /// Fills `count` values, `stride` apart, with independent Poisson counts of one mean.
  void poisson(double mean, size_t count, float* values, size_t stride);
  /// Keeps each of `count` photons with this probability.
  uint32_t binomial(uint32_t count, double probability);

 private:
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15;

  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  uint64_t state_;
};

}  // namespace annflim
