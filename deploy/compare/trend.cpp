#include "deploy/compare/comparison.h"

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <map>

#include "deploy/core/statistics.h"
#include "deploy/fit/optimisers.h"

namespace annflim {
namespace {

constexpr size_t kLeastDoses = 5;
constexpr Interval kHillSlopes{0.25, 8};
/// How far beyond the doses an EC50 is sought.
constexpr double kReach = 100;

/// The responses at each x.
using Levels = std::map<double, Moments>;

struct Line {
  double slope, intercept, squares, spread;
};

/// Of y on `transform(x)`.
template <class Transform>
Line fit_line(const Levels& levels, Transform transform) {
  std::vector<double> xs;
  Moments all;
  double sum_x = 0;
  for (const auto& [x, ys] : levels) {
    all.add(ys);
    sum_x += static_cast<double>(ys.count()) * xs.emplace_back(transform(x));
  }
  const double mean_x = sum_x / static_cast<double>(all.count());
  Line line{};
  double product = 0;
  for (auto x = xs.begin(); const auto& [dose, ys] : levels) {
    line.spread += static_cast<double>(ys.count()) * std::pow(*x - mean_x, 2);
    product += static_cast<double>(ys.count()) * (*x++ - mean_x) * (ys.mean() - all.mean());
  }
  line.slope = line.spread > 0 ? product / line.spread : 0;
  line.intercept = all.mean() - line.slope * mean_x;
  line.squares =
      std::max(std::pow(all.deviation(), 2) * static_cast<double>(all.count() - 1) - line.slope * product, 0.0);
  return line;
}

double occupancy(double dose, double ec50, double hill_slope) {
  return dose > 0 ? 1 / (1 + std::pow(ec50 / dose, hill_slope)) : 0;
}

/// Variable projection: the two plateaus are linear, and the other two are searched.
std::optional<DoseResponse> fit_dose_response(const Levels& levels, double replicates, double squares_of_line) {
  const auto plateaus = [&](double log_ec50, double log_slope) {
    return fit_line(levels, [&](double dose) { return occupancy(dose, std::exp(log_ec50), std::exp(log_slope)); });
  };
  const auto best_slope = [&](double log_ec50) {
    return minimise([&](double log_slope) { return plateaus(log_ec50, log_slope).squares; },
                    {std::log(kHillSlopes.low), std::log(kHillSlopes.high)}, 12, 1e-4);
  };
  const Interval doses{levels.upper_bound(0)->first, levels.rbegin()->first};
  const Interval searched{std::log(doses.low / kReach), std::log(doses.high * kReach)};
  const Minimum best = minimise([&](double log_ec50) { return best_slope(log_ec50).value; }, searched, 80, 1e-4);
  const double degrees = replicates - 4;
  if (!doses.contains(std::exp(best.at)) ||
      !(fisher_p((squares_of_line - best.value) / 2 / (best.value / degrees), 2, degrees) < 0.05))
    return std::nullopt;

  const double most_squares = best.value * (1 + std::pow(student_critical(degrees), 2) / degrees);
  const auto end_toward = [&](double outside) -> double {
    const auto excess = [&](double log_ec50) { return best_slope(log_ec50).value - most_squares; };
    if (excess(outside) < 0) return NAN;
    return std::exp(boost::math::tools::bisect(excess, std::min(best.at, outside), std::max(best.at, outside),
                                               [](double low, double high) { return high - low < 1e-4; })
                        .first);
  };
  const double log_slope = best_slope(best.at).at;
  const Line line = plateaus(best.at, log_slope);
  return DoseResponse{line.intercept,
                      line.intercept + line.slope,
                      std::exp(best.at),
                      std::exp(log_slope),
                      {end_toward(searched.low), end_toward(searched.high)}};
}

}  // namespace

double DoseResponse::at(double dose) const {
  return std::lerp(at_zero, at_saturation, occupancy(dose, ec50, hill_slope));
}

std::optional<Trend> fit_trend(std::span<const Point> replicates, bool are_doses) {
  Levels levels;
  for (const Point& replicate : replicates) levels[replicate.x].add(replicate.y);
  if (levels.size() < 3) return std::nullopt;
  const auto count = static_cast<double>(replicates.size());
  const Line line = fit_line(levels, [](double x) { return x; });
  Trend trend{Estimate::of(line.slope, std::sqrt(line.squares / (count - 2) / line.spread), count - 2), line.intercept};
  if (are_doses && levels.size() >= kLeastDoses && levels.begin()->first >= 0)
    trend.curve = fit_dose_response(levels, count, line.squares);
  return trend;
}

}  // namespace annflim
