#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/options/options.h"
#include "train/validation/real_image.h"
#include "train/validation/study.h"

namespace annflim {

/// A figure of the network's tau_mean that a lab can set a limit on.
struct Requirement {
  std::string flag;
  std::string meaning;
  std::optional<double> limit;
  double value = kNoValue;

  /// A figure that could not be measured fails its limit.
  bool holds() const { return !limit || (flag.starts_with("max") ? value <= *limit : value >= *limit); }
};

/// With their limits, and no values yet.
std::vector<Requirement> read_requirements(const Options& options);

struct Verdict {
  std::string headline;
  bool is_good = true;
  double least_photons = 0;  ///< For tau_mean, as `train` has stated them. Infinite where none are enough.
  std::vector<std::string> findings;
  std::vector<Requirement> requirements;

  bool passes() const;
};

struct Validation {
  Study study;
  std::optional<RealImage> real;
  Verdict verdict;
};

Verdict judge(const Model& model, const Study& study, const std::optional<RealImage>& real,
              std::vector<Requirement> requirements);

/// Of a quantity, as a fraction of its true value.
double relative_bias(const Trial& trial, size_t method, Quantity quantity);

}  // namespace annflim
