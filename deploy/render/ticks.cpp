#include "deploy/render/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace annflim {

double round_step(double most) {
  const double power = std::pow(10, std::floor(std::log10(most) + 1e-9));
  const double leading = most / power + 1e-9;
  return power * (leading >= 5 ? 5 : leading >= 2 ? 2 : 1);
}

std::vector<Tick> linear_ticks(Interval range, int wanted) {
  const double step = round_step(1.5 * range.span() / wanted);
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));
  const double first = std::ceil(range.low / step - 1e-6);
  std::vector<Tick> ticks;
  for (int index = 0; index < 4 * wanted && (first + index) * step <= range.high + 1e-6 * step; ++index) {
    const double value = (first + index) * step + 0.0;
    ticks.push_back({value, fmt::format("{:.{}f}", value, decimals)});
  }
  return ticks;
}

std::vector<Tick> log_ticks(Interval range) {
  const double decades = std::log10(range.high / range.low);
  std::vector<Tick> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(range.low))); power <= std::log10(range.high) + 1e-9;
       ++power) {
    for (const double leading : {1, 2, 5}) {
      const double value = leading * std::pow(10, power);
      if ((leading > 1 && decades > 2.4) || value < range.low * (1 - 1e-9) || value > range.high * (1 + 1e-9)) continue;
      ticks.push_back(
          {value, power > 4 || power < -3 ? fmt::format("{:g}e{}", leading, power) : fmt::format("{:g}", value)});
    }
  }
  return ticks;
}

Interval round_outward(Interval range) {
  if (!std::isfinite(range.span())) return {0, 1};
  if (const double least = std::max(std::abs(range.low) * 0.02, 1e-6); range.span() < least) {
    range = {range.low - least, range.high + least};
  }
  const double step = round_step(range.span() / 8);
  return {std::floor(range.low / step + 1e-9) * step, std::ceil(range.high / step - 1e-9) * step};
}

}  // namespace annflim
