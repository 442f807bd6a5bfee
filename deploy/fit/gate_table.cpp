#include "deploy/fit/gate_table.h"

#include <algorithm>
#include <cmath>

namespace annflim {

GateTable::GateTable(const DecayModel& model, const Ranges& bounds, double bin_width_ns) : bin_width_ns_(bin_width_ns) {
  if (!model.has_gates()) return;
  constexpr double kStep = 1.0 / GateTables<double>::kKnotsPerLog;
  const Interval tau_ns{bounds.tau_ns[0].low, bounds.tau_ns[bounds.components - 1].high};
  first_log_tau_ = std::log(tau_ns.low) - 2 * kStep;
  knots_ = static_cast<int>(std::log(tau_ns.high / tau_ns.low) / kStep) + 6;
  const size_t rows = model.bins() + 1;
  const auto knots = static_cast<size_t>(knots_);
  std::vector<double> samples((knots + 2) * rows);
  for (size_t index = 0; index < knots + 2; ++index) {
    const double own_ns = std::exp(first_log_tau_ + (static_cast<double>(index) - 1) * kStep);
    const std::span<double> own = std::span(samples).subspan(index * rows, rows);
    own.back() = std::max(std::log(bin_width_ns / (model.species(own_ns, own.first(rows - 1)) * own_ns)), -20.0);
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t knot = 0; knot < knots; ++knot) {
      // The spline runs an eighth of the second difference above its knots.
      const double* at = &samples[knot * rows + row];
      const double value = at[rows] - (at[0] - 2 * at[rows] + at[2 * rows]) / 8;
      // Products of less would be subnormal, and slow.
      values_.push_back(std::abs(value) < 1e-12 ? 0 : value);
    }
  }
  values_.insert(values_.end(), model.flat().begin(), model.flat().end());
  values_.insert(values_.end(), model.scatter().begin(), model.scatter().end());
  float_values_.assign(values_.begin(), values_.end());
}

}  // namespace annflim
