#pragma once

#include <array>
#include <vector>

#include "deploy/decay/decay_model.h"
#include "deploy/maths/tables.h"

namespace annflim {

/// Makes and holds the numbers of a StartTables.
class StartTable {
 public:
  StartTable(const DecayModel& model, const FitTables<double>& tables, int components);

  StartTables tables() const { return {group_ends_, family_size_, log_fractions_.data(), parameters_.data()}; }

 private:
  int family_size_;
  std::array<int, StartTables::kGroups> group_ends_{};
  std::vector<float> log_fractions_;
  std::vector<float> parameters_;
};

}  // namespace annflim
