#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "deploy/core/estimator.h"
#include "deploy/network/model.h"

namespace annflim {

struct PackedNetwork;

struct NetworkOptions {
  std::vector<Quantity> outputs;  ///< Empty for all that the model has.
  double drift_ns = 0;            ///< The data's pulse comes this much later than in training.
  std::optional<Irf> irf;         ///< In place of the model's, with its shift added.

  /// For data from the model's instrument as it is today. Throws if the model cannot follow a change of its IRF.
  static NetworkOptions adapting(const Model& model, const Instrument& today);
};

/// Runs a model on the CPU.
class NetworkEstimator : public Estimator {
 public:
  /// Throws on an output that the model lacks, and if this processor does not reproduce the model's own check.
  explicit NetworkEstimator(const Model& model, const NetworkOptions& options = {});
  ~NetworkEstimator() override;

  std::vector<Output> outputs() const override { return outputs_; }
  size_t tile_pixels() const override;
  size_t scratch_bytes() const override;
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override;
  const Projection* first_sums() const override;
  void fit_through(const Projection& projection, CountsView tile, const MapsView& maps, Scratch scratch) const override;

  size_t multiply_adds_per_pixel() const;
  const NetworkPlan& plan() const;

 private:
  std::vector<Output> outputs_;
  std::unique_ptr<const PackedNetwork> packed_;
};

/// Throws unless `run` reproduces, on the model's own histograms, what the trainer found. It is given maps with
/// their photons, and `device` names where it computes.
void require_self_check(const Model& model, std::string_view device,
                        const std::function<void(CountsView, const MapsView&)>& run);

/// All that a model gives: its own outputs, and the mean lifetimes where those follow from them.
std::vector<Output> outputs_of(const Model& model);

}  // namespace annflim
