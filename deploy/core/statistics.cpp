#include "deploy/core/statistics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

namespace annflim {
namespace {

bool is_finite(uint32_t float_bits) { return (float_bits & 0x7F800000U) != 0x7F800000U; }

}  // namespace

size_t count_finite(std::span<const float> values) {
  uint32_t count = 0;
  for (const float value : values) count += static_cast<uint32_t>(is_finite(std::bit_cast<uint32_t>(value)));
  return count;
}

Moments::Moments(std::span<const float> values) {
  // Sums side by side and no branch, so that the compiler vectorises it.
  constexpr size_t kSide = 8;
  std::array<double, kSide> sums{};
  std::array<double, kSide> squares{};
  const size_t whole = values.size() / kSide * kSide;
  for (size_t first = 0; first < whole; first += kSide) {
    for (size_t k = 0; k < kSide; ++k) {
      const auto bits = std::bit_cast<uint32_t>(values[first + k]);
      const double value = std::bit_cast<float>(bits & (0U - static_cast<uint32_t>(is_finite(bits))));
      sums[k] += value;
      squares[k] += value * value;
    }
  }
  count_ = count_finite(values.first(whole));
  sum_ = std::accumulate(sums.begin(), sums.end(), 0.0);
  squares_ = std::accumulate(squares.begin(), squares.end(), 0.0);
  for (const float value : values.subspan(whole)) add(value);
}

double Moments::deviation() const {
  const auto count = static_cast<double>(count_);
  return std::sqrt(std::max(squares_ - sum_ * sum_ / count, 0.0) / (count - 1));
}

double quantile(std::vector<double> values, double fraction) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto rank = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), rank, values.end());
  return *rank;
}

double quantile(std::span<const float> values, double fraction, size_t enough) {
  const size_t finite = count_finite(values);
  // An odd step does not lock on to the columns of an image.
  const size_t step = (finite / enough) | 1U;
  std::vector<double> sample;
  for (size_t index = 0; index < values.size(); index += step) sample.push_back(values[index]);
  return quantile(std::move(sample), fraction);
}

double regression_slope(std::span<const float> x, std::span<const float> y) {
  Moments xs;
  Moments ys;
  Moments products;
  for (size_t index = 0; index < x.size(); ++index) {
    if (!std::isfinite(x[index] + y[index])) continue;
    xs.add(x[index]);
    ys.add(y[index]);
    products.add(static_cast<double>(x[index]) * y[index]);
  }
  return (products.mean() - xs.mean() * ys.mean()) / (xs.rms() * xs.rms() - xs.mean() * xs.mean());
}

}  // namespace annflim
