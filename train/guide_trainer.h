#pragma once

#include <functional>

#include "deploy/core/thread_pool.h"
#include "deploy/spatial/adaptive/guide_file.h"

namespace annflim {

struct GuideRecipe {
  size_t steps = 24'000;
  uint64_t seed = 1;
};

struct TrainedGuide {
  GuideWeights weights;
  size_t scenes = 0;
  /// On scenes that it has not seen: the geometric mean of its RMSE over that of the best fixed reach for each.
  double error_ratio = 0;
};

/// Trains the guide of adaptive binning on made-up scenes. Threads do not change it.
TrainedGuide train_guide(const GuideRecipe& recipe, ThreadPool& pool, const std::function<void(double)>& progress);

}  // namespace annflim
