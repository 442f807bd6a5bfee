#pragma once

#include "deploy/compare/observations.h"
#include "deploy/options/options.h"

namespace annflim {

/// What a result tells of how it was fitted.
struct FitRecord {
  struct Channel {
    double shift_ns;
    std::map<std::string, double> flagged;  ///< Fractions of the fitted pixels, by the flags' meanings.
  };

  Options settings;
  std::map<std::string, Channel> channels;  ///< By their names.
  bool has_traces = false;
};

/// For each result of the study. One that is gone or broken has an empty one, and a warning.
std::vector<FitRecord> read_fit_records(const Observations& study, Log& log);

/// Warns where a condition differs from the control in something that can move a compared quantity by itself.
void check_confounders(const Observations& study, const std::vector<FitRecord>& records, Log& log);

}  // namespace annflim
