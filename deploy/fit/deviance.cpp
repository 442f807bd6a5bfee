#include "deploy/fit/deviance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace annflim {
namespace {

/// The mean deviance of one Poisson count.
class MeanDeviance {
 public:
  MeanDeviance() {
    for (size_t index = 1; index < table_.size(); ++index) {
      const double mean = std::pow(static_cast<double>(index) / kStepsPerRoot, 2);
      double probability = std::exp(-mean);
      for (int count = 1; count < 120; ++count) {
        probability *= mean / count;
        table_[index] += 2 * probability * count * std::log(count / mean);
      }
    }
  }

  double operator()(double mean) const {
    if (mean < 0.01) return -2 * mean * std::log(std::max(mean, 1e-300));
    const double place = kStepsPerRoot * std::sqrt(mean);
    if (place >= static_cast<double>(table_.size() - 1)) return 1 + 1 / (6 * mean);
    const auto whole = static_cast<size_t>(place);
    return std::lerp(table_[whole], table_[whole + 1], place - static_cast<double>(whole));
  }

 private:
  static constexpr double kStepsPerRoot = 50;
  std::array<double, 256> table_{};
};

double deviance_of(double count, double expected) {
  const double mean = std::max(expected, 1e-9);
  return 2 * (mean - count + (count > 0 ? count * std::log(count / mean) : 0));
}

}  // namespace

double poisson_deviance(const Response& response, std::span<const double> counts, std::span<const double> expected) {
  const std::vector<double> values = response(counts);
  return std::inner_product(values.begin(), values.end(), response(expected).begin(), 0.0, std::plus(), deviance_of);
}

double reduced_deviance(const Response& response, std::span<const double> counts, std::span<const double> expected,
                        int parameters) {
  static const MeanDeviance mean_deviance;
  double usual = 0;
  for (const double mean : response(expected)) usual += response.variance_over_mean * mean_deviance(mean);
  return poisson_deviance(response, counts, expected) / std::max(usual - parameters, usual / 2);
}

bool are_whole_numbers(std::span<const double> counts) {
  return std::ranges::all_of(counts, [](double count) { return count == std::round(count); });
}

}  // namespace annflim
