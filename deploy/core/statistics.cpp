#include "deploy/core/statistics.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace annflim {

double Moments::deviation() const {
  const auto count = static_cast<double>(count_);
  return std::sqrt(std::max(squares_ - sum_ * sum_ / count, 0.0) / (count - 1));
}

double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto rank = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), rank, values.end());
  return *rank;
}

double quantile(std::span<const float> values, double share) {
  constexpr size_t kEnough = 50'000;
  const auto finite = static_cast<size_t>(std::ranges::count_if(values, [](float v) { return std::isfinite(v); }));
  // An odd step does not lock on to the columns of an image.
  const size_t step = (finite / kEnough) | 1U;
  std::vector<double> sample;
  for (size_t index = 0; index < values.size(); index += step) sample.push_back(values[index]);
  return quantile(std::move(sample), share);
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
