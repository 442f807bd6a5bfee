#pragma once

#include <mutex>

#include "deploy/capi/annflim.h"
#include "deploy/study/analysis.h"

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
  SharedFitter(const Options& options, const std::shared_ptr<const Model>& model);

  uint64_t memory_bytes() const { return request_.data.read_options().memory_bytes; }
  /// The counts are needed only during the call.
  void fit(std::shared_ptr<DataFile> counts, const CallersMaps& target);
  void recalibrate();
  std::string report();

 private:
  std::mutex mutex_;
  const Request request_;
  Resources resources_;
  Log log_;
  CubeInfo calibrated_;
  std::unique_ptr<Analysis> analysis_;
  std::unique_ptr<Result> fit_;
};

}  // namespace annflim

struct annflim_fitter {
  std::shared_ptr<annflim::SharedFitter> shared;
};
