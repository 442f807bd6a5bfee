#pragma once

#include "deploy/compare/observations.h"
#include "deploy/compare/trend.h"

namespace annflim {

/// One quantity across the conditions. Replicates are the samples.
struct Comparison {
  struct Group {
    SampleMean sample;  ///< Of its replicates.
    size_t rows;        ///< That have a value.
    /// Of its mean less the control's. NaN for the control.
    Estimate difference;
    double p_adjusted;
  };

  const Measure* measure;
  std::vector<double> replicate_means;
  std::vector<Group> groups;  ///< In the order of the conditions.
  std::optional<Trend> trend;
};

/// Welch's test of each condition against the control, with Holm's adjustment among those of one quantity. They point
/// into `study`.
std::vector<Comparison> compare_conditions(const Observations& study, Log& log);

}  // namespace annflim
