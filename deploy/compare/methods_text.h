#pragma once

#include "deploy/compare/comparison.h"
#include "deploy/compare/fit_records.h"

namespace annflim {

/// A paragraph for a paper, from what the first result records and from the study's design.
std::string methods_text(const Observations& study, const std::vector<Comparison>& comparisons,
                         const std::vector<FitRecord>& records);

}  // namespace annflim
