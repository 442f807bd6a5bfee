#pragma once

#include <memory>
#include <vector>

#include "deploy/diagnostics/thresholds.h"
#include "deploy/io/cube.h"

namespace annflim {

/// Passes a cube on, and notes where its counts stand at a ceiling. Few files say what theirs is, so it is known by
/// the flat top that it leaves at the image's largest count.
class ClipDetector : public Cube {
 public:
  explicit ClipDetector(std::unique_ptr<Cube> cube);

  CountsView rows(IndexRange range, Buffer& buffer) override;
  /// Among the rows that were read.
  std::vector<size_t> clipped_pixels() const;

 private:
  void scan(size_t row, CountsView counts);

  std::unique_ptr<Cube> cube_;
  std::vector<bool> is_scanned_;
  double ceiling_ = threshold::kLeastClippedCount;  ///< The largest count so far, or the lowest ceiling that there is.
  std::vector<size_t> pixels_;                      ///< That reach it.
  size_t widest_top_ = 0;                           ///< The most bins of one pixel that do.
};

}  // namespace annflim
