#include "deploy/calibrate/recording.h"

#include <cmath>

#include "deploy/diagnostics/thresholds.h"

namespace annflim {

std::string Recording::timing_in_words() const {
  return fmt::format("{} bins of {:.4g} ns and {}", axis.bins, axis.bin_width_ns,
                     period_ns ? fmt::format("a period of {:.4g} ns", *period_ns) : "no period");
}

std::optional<TimingDifference> timing_difference(const Recording& data, TimeAxis axis,
                                                  std::optional<double> period_ns) {
  const auto differ = [](double a, double b) { return a > 0 && b > 0 && std::abs(a / b - 1) > threshold::kSameTiming; };
  if (data.axis.bins != axis.bins) return {{fmt::format("{} bins", data.axis.bins), std::to_string(axis.bins)}};
  if (differ(data.axis.bin_width_ns, axis.bin_width_ns))
    return {{fmt::format("bins of {:.4g} ns", data.axis.bin_width_ns), fmt::format("{:.4g} ns", axis.bin_width_ns)}};
  if (differ(data.period_ns.value_or(0), period_ns.value_or(0))) {
    return {{fmt::format("a period of {:.4g} ns", data.period_ns.value_or(0)),
             fmt::format("{:.4g} ns", period_ns.value_or(0))}};
  }
  return std::nullopt;
}

}  // namespace annflim
