#pragma once

#include <string>
#include <vector>

#include "deploy/engine/image_fit.h"

namespace annflim {

/// A test of binning that needs no truth: a map of some photons is to predict the delays of the others.
struct BinningTrial {
  struct Row {
    std::string bin;  ///< As --bin takes it.
    /// The fraction of the variance of the other photons' mean delay in each pixel. Most of that is their own noise.
    double explained;
  };

  std::vector<Row> squares;
  Row adaptive;
  std::vector<Maps> maps;  ///< Of the best square, and of adaptive binning.

  const Row& best_square() const;
  /// False where the image shows no structure that a map could find.
  bool is_telling() const { return std::max(best_square().explained, adaptive.explained) > chance; }
  double chance = 0;
};

/// `some` has a part of the photons of `whole`. The plan's binning and threshold are replaced.
BinningTrial try_binning(Cube& whole, Cube& some, Plan plan, const PixelLabels& labels, ThreadPool& pool);

}  // namespace annflim
