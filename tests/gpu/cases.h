#pragma once

#include <vector>

#include "deploy/cuda/backend.h"

// Work for the kernels, and its answers by the per-pixel maths in double precision. It needs no library, so that it
// builds wherever nvcc does.

namespace annflim::gpu_check {

/// An 80 MHz instrument with a Gaussian IRF, and two-component decays on it. Its tasks point into it.
class Bench {
 public:
  Bench(size_t bins, IndexRange window);

  size_t bins() const { return bins_; }

  /// Poisson histograms of about 3000 photons. Every 37th is empty.
  std::vector<uint16_t> draw(size_t pixels) const;

  /// With random weights. Hidden layers are the trunk; each of `groups` ends in a value and a sigma for some outputs.
  cuda::Task network(InputTransform transform, const std::vector<size_t>& layers, Activation activation,
                     size_t groups = 1) const;
  cuda::Task fit(FitShape shape) const;
  cuda::Task closed_form(ClosedFormKind kind) const;

  /// The 16 sums of each pixel that cuda::on_sums(task, columns) takes.
  std::vector<float> sums_of(const std::vector<float>& weights, const std::vector<uint16_t>& counts) const;

  /// What the task should give.
  void solve(const cuda::Task& task, const cuda::Batch& batch) const;

 private:
  template <class Real>
  FitTables<Real> tables(const std::vector<IrfBin<Real>>& irf, FitShape shape) const;
  /// Each bin's fraction of one lifetime's photons.
  std::vector<double> species(double tau_ns) const;

  size_t bins_;
  IndexRange window_;
  std::vector<Stretch> stretches_;
  std::vector<IrfBin<double>> irf_;
  std::vector<IrfBin<float>> float_irf_;
  std::vector<float> log_fractions_, parameters_;
  StartTables starts_{};
};

/// A dim image as a list of photons, and the sum of each pixel's histogram with those of its eight neighbours.
struct PhotonCase {
  /// Keeps a ninth of the photons in `counts`.
  PhotonCase(const std::vector<uint16_t>& counts, size_t bin_count, size_t height, size_t width);
  PhotonCase(const PhotonCase&) = delete;
  PhotonCase& operator=(const PhotonCase&) = delete;

  std::vector<uint32_t> starts{0}, bins;
  std::vector<float> binned_counts;
  cuda::PhotonBatch batch{};
};

/// The maps that all of those tasks fill, or as many more as the default network has.
std::vector<Output> checked_outputs(bool all_of_a_network = false);

}  // namespace annflim::gpu_check
