#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "deploy/core/device.h"
#include "deploy/cuda/binning.h"
#include "deploy/diagnostics/log.h"
#include "deploy/spatial/adaptive/guide.h"

namespace annflim {

/// The two costly steps of adaptive binning, on a device. A GPU that fails is treated as GpuEstimator treats it.
class Binner {
 public:
  /// It starts on the CPU.
  void use_gpu(Device device);
  void report(Log& log) const;

  void guide(const PhotonImage& image, ThreadPool& pool, Guidance* guidance) const;
  void sum_neighbours(const NeighbourJob& job, ThreadPool& pool) const;

 private:
  /// False if the CPU is to do the work.
  bool on_gpu(const std::function<void()>& work) const;

  Device device_ = Device::kCpu;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<cuda::Binning> gpu_;
  mutable std::optional<std::string> failure_;
};

}  // namespace annflim
