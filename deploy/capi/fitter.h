#pragma once

#include <mutex>

#include "deploy/capi/annflim.h"
#include "deploy/pipeline/fit_job.h"

namespace annflim {

/// Where the caller wants the maps of an image.
struct CallersMaps {
  const char* names;
  float* maps;
  uint8_t* status;
  size_t pixels;
};

/// Fits one image after another with one calibration. One call runs at a time.
class SharedFitter {
 public:
  SharedFitter(const Options& options, std::shared_ptr<const Model> model)
      : job_(std::make_unique<FitJob>(options, std::move(model))),
        memory_bytes_(read_options(job_->settings().data).memory_bytes) {}

  uint64_t memory_bytes() const { return memory_bytes_; }
  /// The counts are needed only during the call.
  void fit(std::shared_ptr<DataFile> counts, const CallersMaps& target);
  void recalibrate();
  std::string report();

 private:
  std::mutex mutex_;
  std::unique_ptr<FitJob> job_;
  uint64_t memory_bytes_;
  Log log_;
  CubeInfo calibrated_;
  std::unique_ptr<PreparedImage> image_;
  std::unique_ptr<ImageFit> fit_;
};

}  // namespace annflim

struct annflim_fitter {
  std::shared_ptr<annflim::SharedFitter> shared;
};
