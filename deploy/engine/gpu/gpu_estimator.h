#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "deploy/engine/gpu/gpu_choice.h"
#include "deploy/engine/gpu/gpu_kernels.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/network/model.h"

namespace annflim {

/// An estimator's copy on the GPU. Threads take turns with it.
///
/// Where the GPU fails, `--device cuda` throws. Under `auto` that call and all later ones return false, so that the
/// CPU does their work, and `report` says so.
class GpuEstimator {
 public:
  struct Inputs {
    const Estimator& estimator;  ///< It must outlive its device copy.
    const std::optional<GpuKernels>& kernels;
    const Instrument& instrument;
    const Ranges& bounds;
    const Model* model = nullptr;  ///< Of an estimator that has a network.
  };

  /// Null where the CPU is to compute. A device copy has agreed with the CPU on test decays, and has passed the model's
  /// check.
  static std::unique_ptr<GpuEstimator> make(const Inputs& inputs, Device device, Log& log);

  GpuEstimator(std::vector<Output> outputs, const GpuKernels& kernels, std::string name, Device device);

  /// Like PixelFitter's. Without a pool, the caller's thread does the copies. `start` is DecayFitter::fit_from's.
  bool fit(CountsView counts, PixelSelection selection, const MapsView& maps, ThreadPool* pool,
           const MapsView* start = nullptr);

  /// Of an estimator that has first sums, for pixels that come as those.
  bool fit_sums(CountsView sums, PixelSelection selection, const MapsView& maps, ThreadPool& pool);
  bool fit_photons(const cuda::PhotonBatch& photons, size_t pixels, size_t bins, PixelSelection selection,
                   const MapsView& maps, ThreadPool& pool);

  /// Like fit_with_shared_lifetimes.
  bool fit_shared(const SharedLifetimes& shared, CountsView counts, const MapsView& maps, ThreadPool& pool);

  /// The card's name, and the CPU if that took over.
  std::string description() const { return failure_ ? name_ + ", then cpu" : name_; }
  void report(Log& log) const;

 private:
  bool attempt(const std::function<void()>& work);
  void run(std::optional<cuda::Engine>& engine, cuda::Batch batch, ThreadPool* pool);
  void require_agreement(const Inputs& inputs);

  std::vector<Output> outputs_;
  std::string name_;
  Device device_;
  std::mutex mutex_;
  std::optional<std::string> failure_;
  std::optional<cuda::Engine> engine_;
  std::optional<cuda::Engine> on_sums_;
  std::optional<cuda::Engine> single_;
  std::vector<Output> single_outputs_;
  PixelLrt support_;
};

}  // namespace annflim
