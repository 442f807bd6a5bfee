#include <algorithm>
#include "deploy/io/filters/filters.h"

namespace annflim {
namespace {

class DividedCube : public Cube {
 public:
  DividedCube(std::unique_ptr<Cube> scaled, uint32_t factor)
      : Cube(scaled->info()), scaled_(std::move(scaled)), factor_(factor) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    CountsView counts = scaled_->rows(range, stored_);
    counts.visit([&]<class Sample>(const Sample* samples) {
      auto* photons = buffer.reserve<Sample>(counts.pixels * counts.bins);
      std::transform(samples, samples + counts.pixels * counts.bins, photons,
                     [&](Sample count) { return static_cast<Sample>(count / factor_); });
      counts.data = photons;
    });
    return counts;
  }

 private:
  std::unique_ptr<Cube> scaled_;
  uint32_t factor_;
  Buffer stored_;
};

}  // namespace

std::unique_ptr<Cube> divided(std::unique_ptr<Cube> cube, uint32_t factor) {
  return factor > 1 ? std::make_unique<DividedCube>(std::move(cube), factor) : std::move(cube);
}

}  // namespace annflim
