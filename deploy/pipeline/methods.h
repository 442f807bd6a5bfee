#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/core/log.h"
#include "deploy/decay/instrument.h"
#include "deploy/pipeline/settings.h"

namespace annflim {

/// Sums the pixels that will be fitted, given the window. It takes a pass over the counts.
using KeptDecay = std::function<std::vector<double>(IndexRange)>;

/// What a classical estimator is made from.
struct MethodInputs {
  const Instrument& instrument;
  const Ranges& bounds;
  const Settings& settings;
  std::span<const double> decay;  ///< The sum of all pixels.
  Log& log;
  KeptDecay kept_decay;  ///< Empty where `decay` will do for it.
};

struct Method {
  enum class Irf : uint8_t { kOptional, kNeeded, kUnused };

  std::string_view name;
  std::string_view title;
  std::unique_ptr<Estimator> (*make)(const MethodInputs&);
  Irf irf = Irf::kOptional;
  int usual_components = 2;
};

std::vector<std::string_view> method_names();
const Method& find_method(std::string_view name);

}  // namespace annflim
