#include "deploy/calibrate/recording.h"

#include <algorithm>
#include <cmath>

#include "deploy/diagnostics/thresholds.h"

namespace annflim {

std::string Recording::timing_in_words() const {
  if (axis.gates) return axis.gates->in_words();
  return fmt::format("{} bins of {:.4g} ns and {}", axis.bins, axis.bin_width_ns,
                     period_ns ? fmt::format("a period of {:.4g} ns", *period_ns) : "no period");
}

std::optional<TimingDifference> timing_difference(const Recording& data, TimeAxis axis,
                                                  std::optional<double> period_ns) {
  const auto differ = [](double a, double b) { return a > 0 && b > 0 && std::abs(a / b - 1) > threshold::kSameTiming; };
  const auto is_same_gate = [&](const Gate& a, const Gate& b) {
    return std::abs(a.start_ns - b.start_ns) <= threshold::kSameTiming * axis.bin_width_ns &&
           !differ(a.exposure / data.axis.gates->all[0].exposure, b.exposure / axis.gates->all[0].exposure);
  };
  const bool have_same_gates = data.axis.gates && axis.gates
                                   ? data.axis.has_phases() == axis.has_phases() &&
                                         std::ranges::equal(data.axis.gates->all, axis.gates->all, is_same_gate)
                                   : data.axis.bin_width_ns == 0 || (data.axis.is_even() && axis.is_even());
  const auto in_words = [](const TimeAxis& own) {
    return own.gates ? own.gates->in_words() : fmt::format("{} even bins", own.bins);
  };
  if (!have_same_gates)
    return {{in_words(data.axis), in_words(axis) == in_words(data.axis) ? "other ones" : in_words(axis)}};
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
