#pragma once

#include "deploy/compare/fit_records.h"

namespace annflim {

/// Warns where a condition differs from the control in something that moves lifetimes by itself. docs/studies.md has
/// the thresholds.
void check_confounders(const Observations& study, const std::vector<FitRecord>& records, Log& log);

}  // namespace annflim
