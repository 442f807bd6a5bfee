#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace annflim {

/// The mean and spread of the finite values among those added.
class Moments {
 public:
  Moments() = default;
  explicit Moments(std::span<const float> values);

  void add(double value) {
    if (!std::isfinite(value)) return;
    ++count_;
    sum_ += value;
    squares_ += value * value;
  }

  void add(const Moments& other) {
    count_ += other.count_;
    sum_ += other.sum_;
    squares_ += other.squares_;
  }

  size_t count() const { return count_; }
  double mean() const { return sum_ / static_cast<double>(count_); }
  double rms() const { return std::sqrt(squares_ / static_cast<double>(count_)); }
  double deviation() const;

 private:
  size_t count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

size_t count_finite(std::span<const float> values);

/// The finite value below which `share` of the others lie; NaN if there is none.
double quantile(std::vector<double> values, double fraction);
/// The same, from an even sample where there are very many values.
double quantile(std::span<const float> values, double fraction, size_t enough = 50'000);

/// The least-squares slope of y on x, over the pairs in which both are finite.
double regression_slope(std::span<const float> x, std::span<const float> y);

}  // namespace annflim
