#pragma once

#include "deploy/compare/fit_records.h"
#include "deploy/compare/significance.h"

namespace annflim {

/// One quantity over time, in each condition. Replicates are the samples.
struct MeanTraces {
  std::string name, label;
  std::string time_label;
  std::vector<double> times;                 ///< Those of the first result, from its stimulus if it has one.
  std::vector<std::vector<Estimate>> means;  ///< (condition, time)
};

/// From the traces that the results hold, of the regions that the study has. A result's traces are interpolated
/// linearly to those times, and count only where they reach.
std::vector<MeanTraces> read_mean_traces(const Observations& study, const std::vector<FitRecord>& records);

}  // namespace annflim
