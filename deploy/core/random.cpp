#include "deploy/core/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace annflim {
namespace {

constexpr double kSteps = 0x1p30;

/// The lowest count worth considering, and its probability.
std::pair<double, double> first_count(double mean) {
  const double count = mean > 64 ? std::floor(mean - 6.5 * std::sqrt(mean)) : 0;
  if (count == 0) return {0, std::exp(-mean)};
  // Stirling's series, since lgamma is not safe across threads.
  const double log_factorial = count * std::log(count) - count + std::log(2 * std::numbers::pi * count) / 2 +
                               1 / (12 * count) - 1 / (360 * count * count * count);
  return {count, std::exp(count * std::log(mean) - mean - log_factorial)};
}

/// Inverts the distribution for several uniform numbers in one walk up its cumulative sum.
template <size_t Count>
void draw_together(Random& random, double mean, float* values, size_t stride) {
  std::array<int32_t, Count> uniforms{};
  for (size_t index = 0; index < Count; index += 2) {
    const uint64_t bits = random.next();
    uniforms[index] = static_cast<int32_t>(bits >> 34U);
    if (index + 1 < Count) uniforms[index + 1] = static_cast<int32_t>(bits & 0x3FFFFFFFU);
  }
  const int32_t highest = std::ranges::max(uniforms);
  auto [count, term] = first_count(mean);
  std::array<int32_t, Count> counts{};
  counts.fill(static_cast<int32_t>(count));
  term *= kSteps;
  double sum = term + 0.5;
  while (static_cast<int32_t>(sum) <= highest && (count < mean || term > 1e-3)) {
    const auto threshold = static_cast<int32_t>(sum);
    for (size_t index = 0; index < Count; ++index) counts[index] += uniforms[index] >= threshold ? 1 : 0;
    term *= mean / ++count;
    sum += term;
  }
  for (size_t index = 0; index < Count; ++index) values[index * stride] = static_cast<float>(counts[index]);
}

}  // namespace

void Random::poisson(double mean, size_t count, float* values, size_t stride) {
  size_t done = 0;
  for (; done + 16 <= count; done += 16) draw_together<16>(*this, mean, values + done * stride, stride);
  for (; done + 4 <= count; done += 4) draw_together<4>(*this, mean, values + done * stride, stride);
  for (; done < count; ++done) draw_together<1>(*this, mean, values + done * stride, stride);
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

uint32_t Random::binomial(uint32_t count, double probability) {
  uint32_t kept = 0;
  for (uint32_t photon = 0; photon < count; ++photon) kept += uniform() < probability ? 1 : 0;
  return kept;
}

}  // namespace annflim
