#pragma once

#include <functional>
#include <span>

#include "deploy/core/thread_pool.h"
#include "deploy/maths/guide_tables.h"
#include "deploy/spatial/adaptive/convolution.h"
#include "deploy/spatial/adaptive/photon_image.h"

namespace annflim {

/// The network that says which neighbours share a pixel's decay, on the CPU.
class Guide {
 public:
  /// Fills some rows of (pixel, guide::kInputs), which lie `row_floats` apart.
  using ReadRows = std::function<void(IndexRange rows, float* inputs, size_t row_floats)>;
  /// Is given a row of (pixel, guide::kOutputs).
  using WriteRow = std::function<void(size_t row, const float* outputs)>;

  /// Throws if this processor does not reproduce the weights' own check.
  explicit Guide(GuideWeights weights);
  static const Guide& built_in();

  const GuideWeights& weights() const { return weights_; }

  /// Gives the last layer's outputs for some rows of an image. They do not depend on which rows are asked for.
  void run(size_t height, size_t width, IndexRange rows, const ReadRows& read, const WriteRow& write) const;
  void guide(const PhotonImage& image, ThreadPool& pool, Guidance* guidance) const;

 private:
  GuideWeights weights_;
  std::vector<Convolution> layers_;
};

void to_guidance(const float* outputs, size_t pixels, Guidance* guidance);

/// Fills guide::kInputs values for each pixel of some rows, which lie `row_floats` apart.
void fill_guide_inputs(const PhotonImage& image, IndexRange rows, float* inputs, size_t row_floats);

/// On the CPU. A masked pixel, and one without a photon among its neighbours, gets zeros.
void sum_weighted_neighbours(const NeighbourJob& job, ThreadPool& pool);

}  // namespace annflim
