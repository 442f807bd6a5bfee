#pragma once

#include <type_traits>
#include <vector>

#include "deploy/decay/decay_model.h"

namespace annflim {

/// Holds the GateTables of a model, for the lifetimes within some bounds. It is empty for even bins.
class GateTable {
 public:
  GateTable(const DecayModel& model, const Ranges& bounds, double bin_width_ns);

  /// Puts this table in the place of the recursion.
  template <class Real>
  DecayTables<Real> in(DecayTables<Real> tables) const {
    if (values_.empty()) return tables;
    tables.lead_in_stretches = tables.window_stretches = 0;
    tables.bin_width_ns = static_cast<Real>(bin_width_ns_);
    if constexpr (std::is_same_v<Real, float>) {
      tables.gates = {float_values_.data(), knots_, static_cast<float>(first_log_tau_)};
    } else {
      tables.gates = {values_.data(), knots_, first_log_tau_};
    }
    return tables;
  }

 private:
  std::vector<double> values_;
  std::vector<float> float_values_;
  int knots_ = 0;
  double first_log_tau_ = 0;
  double bin_width_ns_;
};

}  // namespace annflim
