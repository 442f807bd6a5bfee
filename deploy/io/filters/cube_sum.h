#pragma once

#include "deploy/io/cube.h"

namespace annflim {

struct PixelOffset {
  ptrdiff_t x = 0, y = 0;

  bool operator==(const PixelOffset&) const = default;
};

/// The sum of cubes of one shape, each moved by whole pixels. It is a list of photons for as long as those are few.
class CubeSum {
 public:
  explicit CubeSum(const CubeInfo& info);

  /// What leaves the image is dropped. `pedestal` is what each of the cube's values holds beside its photons.
  void add(Cube& cube, PixelOffset offset = {}, double pedestal = 0);

  /// Each pixel is topped up to this pedestal, however many of the cubes covered it.
  std::unique_ptr<Cube> release(double pedestal = 0);

 private:
  void add_photons(const PhotonRow& row, size_t y, ptrdiff_t offset);
  void make_histograms();

  CubeInfo info_;
  double pulses_ = 0;
  size_t photons_ = 0;
  PhotonList list_;
  std::unique_ptr<MemoryCube> histograms_;
  std::vector<float> pedestals_;
};

}  // namespace annflim
