#pragma once

#include "deploy/core/buffer.h"
#include "deploy/core/thread_pool.h"
#include "imaging/cells/blobs.h"
#include "imaging/gpu/backend.h"

namespace annflim::imaging {

/// One cell in one frame. Lengths are in pixels, and a pixel's centre has whole coordinates.
struct Cell {
  size_t frame = 0;
  double x = 0, y = 0;
  double diameter = 0;  ///< Of the circle with the same area.
  double circularity = 0;
  double deformability = 0;
  size_t track = 0;
  double ray_x = 0, ray_y = 0;  ///< Where the wall's rays start.
  Wall wall{};
};

/// Dark groups that are not measured.
struct PassedOver {
  size_t at_edge = 0;
  size_t too_large = 0;
  size_t no_ring = 0;
};

/// Finds and measures the cells of frames, a batch at a time.
class CellFinder {
 public:
  /// A pixel is dark when it lies `threshold` below the background, which is one frame.
  CellFinder(Volume background, float threshold, ThreadPool& pool, bool on_gpu = false);

  /// Frames follow one another, and are numbered on from the last batch's. The cells come in their order.
  std::vector<Cell> find(std::span<const float> frames);
  const PassedOver& passed_over() const { return passed_over_; }

 private:
  /// Makes a cell's patch; false for a blob that is no cell.
  bool crop(const float* frame, const Blob& blob, Cell& cell, Patch& patch);

  Volume background_;
  std::vector<float> limits_;
  ThreadPool& pool_;
  std::unique_ptr<CellKernels> gpu_;
  std::vector<BitWord> bits_;
  std::vector<std::vector<Blob>> blobs_;
  std::vector<Patch> patches_;
  std::vector<Wall> walls_;
  std::vector<Buffer> memory_;
  size_t frames_ = 0;
  PassedOver passed_over_;
};

}  // namespace annflim::imaging
