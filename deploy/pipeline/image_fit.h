#pragma once

#include <optional>
#include <vector>

#include "deploy/core/thread_pool.h"
#include "deploy/engine/global_fit.h"
#include "deploy/fit/pixel_fitter.h"
#include "deploy/fit/pooled_fit.h"
#include "deploy/pipeline/analysis_plan.h"

namespace annflim {

/// The pixels that the settings keep, without fitting them.
struct KeptPixels {
  Maps maps;                  ///< Photons and status.
  std::vector<double> decay;  ///< Their unbinned sum, over all bins.
};

/// `mask` is null, or has a label for each pixel.
KeptPixels keep_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const uint32_t* mask,
                       ThreadPool& pool);

struct ImageFit {
  Maps maps;
  std::vector<double> decay;  ///< The unbinned sum of the pixels that have an estimate, over all bins.
  size_t pooled_pixels = 0;
  PooledFit pooled;
};

/// Each is null, or has a label for each pixel.
struct PixelLabels {
  const uint32_t* mask = nullptr;
  const uint32_t* regions = nullptr;
};

/// Fits each kept pixel, or their sum if the settings pool them.
ImageFit fit_image(Cube& cube, const AnalysisPlan& plan, const Settings& settings, PixelLabels labels, ThreadPool& pool,
                   const Progress& progress = {});

/// Turns counts into the maps of a plan: all that `bench` times.
class PlanRunner {
 public:
  PlanRunner(const AnalysisPlan& plan, const Settings& settings, PixelLabels labels, ThreadPool& pool);

  /// Is given each band once, with the maps of the whole image.
  void fit_band(size_t first_pixel, CountsView counts, const MapsView& maps, Pooling pooling = {});
  /// A global fit walks through the bands again.
  void finish(const BandWalk& walk, const Maps& maps);

 private:
  const AnalysisPlan& plan_;
  const Settings& settings_;
  PixelLabels labels_;
  ThreadPool& pool_;
  PixelFitter fitter_;
};

}  // namespace annflim
