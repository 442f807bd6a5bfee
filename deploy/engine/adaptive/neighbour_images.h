#pragma once

#include "deploy/engine/adaptive/adaptive_image.h"
#include "deploy/engine/plan.h"
#include "deploy/engine/source.h"

namespace annflim {

/// Finds the images that lie beside one of a source, in z and in time. It keeps those of the last call reduced.
class NeighbourImages {
 public:
  /// How many count on each side.
  static constexpr size_t kReach = 3;

  /// `decay` is the source's pooled one.
  explicit NeighbourImages(std::span<const double> decay) : decay_(decay.begin(), decay.end()) {}

  /// Of one of the source's planes. Other planes count where their numbers follow on, and other runs of as many frames
  /// where the source has them. All calls must have plans with the same first sums.
  BinningInputs around(Source& source, size_t plane, IndexRange frames, const Plan& plan, ThreadPool& pool);

 private:
  struct Kept {
    size_t plane;
    IndexRange frames;
    std::shared_ptr<const ReducedImage> reduced;
  };

  std::vector<double> decay_;
  std::vector<Kept> kept_;
};

}  // namespace annflim
