#include "deploy/fit/deviance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace annflim {
namespace {

constexpr size_t kFewestBlocks = 12;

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

double rms_excess_residual(double deviance, size_t bins, double photons) {
  const auto expected = static_cast<double>(bins);
  return std::sqrt(std::max(deviance - expected - 4 * std::sqrt(2 * expected), 0.0) / photons);
}

double dispersion_at_any_scale(std::span<const double> residuals) {
  double largest = 1;
  for (size_t length = 1; length * kFewestBlocks <= residuals.size(); length *= 2) {
    const size_t blocks = residuals.size() / length;
    double squares = 0;
    for (size_t block = 0; block < blocks; ++block)
      squares += std::pow(std::reduce(&residuals[block * length], &residuals[block * length] + length), 2);
    // Less what chance adds to so few.
    largest = std::max(largest,
                       squares / static_cast<double>(blocks * length) - 2 * std::sqrt(2 / static_cast<double>(blocks)));
  }
  return largest;
}

double dispersion_at_any_scale(const Response& response, std::span<const double> counts,
                               std::span<const double> expected) {
  std::vector<double> residuals = response(counts);
  std::ranges::transform(residuals, response(expected), residuals.begin(),
                         [](double count, double mean) { return (count - mean) / std::sqrt(mean + 1); });
  return dispersion_at_any_scale(residuals);
}

double critical_value_with_misfit(double critical_value, double dispersion) {
  constexpr auto kFreedom = static_cast<double>(kFewestBlocks);
  return critical_value + (dispersion - 1) * kFreedom * std::expm1(critical_value / kFreedom);
}

bool are_whole_numbers(std::span<const double> counts) {
  return std::ranges::all_of(counts, [](double count) { return count == std::round(count); });
}

}  // namespace annflim
