#pragma once

#include <memory>
#include <span>
#include <string>

#include "deploy/core/log.h"
#include "deploy/engine/gpu_estimator.h"
#include "deploy/network/model.h"
#include "deploy/pipeline/data_source.h"
#include "deploy/pipeline/methods.h"
#include "deploy/pipeline/settings.h"

namespace annflim {

/// Everything that has been decided for one image, given or inferred.
struct AnalysisPlan {
  std::string method;  ///< "network", "network+mle", or a classical estimator's name.
  std::string title;   ///< The same in words.
  const Model* model = nullptr;
  Instrument instrument;  ///< With the drift, if any.
  double drift_ns = 0;
  Ranges bounds;
  Ranges pooled_bounds;  ///< A network's ranges do not bind the pooled fit, which is there to check it.
  std::unique_ptr<Estimator> estimator;
  std::unique_ptr<GpuEstimator> gpu;  ///< The estimator's device_copy; null on the CPU.
  std::optional<double> donor_tau_ns;
  double pooled_donor_tau_ns = 0;  ///< Pooled fits are compared with pooled fits.

  bool maps_deviance = false;

  std::string device() const { return gpu ? gpu->description() : "cpu"; }

  /// The estimator's, and what follows from them.
  std::vector<Output> outputs() const;
};

/// `decay` is the sum of all pixels. `model` is null for a classical estimator, and must outlive the plan.
AnalysisPlan plan_analysis(const DataSource& data, std::span<const double> decay, const Settings& settings,
                           const Model* model, Log& log, const KeptDecay& kept_decay = {});

/// As flags: "--tau1 0.2:0.8 --tau2 ...".
std::string as_flags(const Ranges& ranges, const RangeSettings& leave_out = {});

}  // namespace annflim
