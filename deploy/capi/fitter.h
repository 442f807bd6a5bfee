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
  SharedFitter(const Options& options, std::shared_ptr<const Model> model) : job_(options, std::move(model)) {}

  const Settings& settings() const { return job_.settings(); }
  /// The counts are needed only during the call.
  void fit(std::shared_ptr<DataFile> counts, const CallersMaps& target);
  void recalibrate();
  std::string report();

 private:
  std::mutex mutex_;
  FitJob job_;
  Log log_;
  CubeInfo calibrated_;
  std::unique_ptr<PreparedImage> image_;
  std::unique_ptr<ImageFit> fit_;
};

}  // namespace annflim

struct annflim_fitter {
  std::shared_ptr<annflim::SharedFitter> shared;
};
