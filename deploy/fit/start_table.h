#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "deploy/decay/decay_model.h"
#include "deploy/maths/tables.h"

namespace annflim {

/// Decays spread over the bounds of a fit, from which each pixel starts at the likeliest.
/// The log-likelihood is linear in the counts, so trying all of them on coarse bins costs less than one iteration.
struct StartTable {
  /// Candidates come in families of equal size that lie in different corners. A pixel whose fit may have stopped at
  /// a lesser optimum tries again from the best of another family. Bit 0 of a family is its half of the first
  /// split's range, and bit 1 its half of tau1's.
  static constexpr size_t kFamilies = 4;
  static constexpr size_t kGroups = 24;

  std::array<size_t, kGroups> group_ends{};                 ///< Of the coarse bins, within the window.
  std::vector<std::array<float, kGroups>> log_shares;       ///< By candidate.
  std::vector<std::array<float, slot::kCount>> parameters;  ///< By candidate.

  StartTable(const DecayModel& model, const FitTables<double>& tables, int components);
};

}  // namespace annflim
