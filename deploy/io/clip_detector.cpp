#include "deploy/io/clip_detector.h"

#include <algorithm>
#include <bit>

#include "deploy/core/count_sums.h"

namespace annflim {

ClipDetector::ClipDetector(std::unique_ptr<Cube> cube)
    : Cube(cube->info()), cube_(std::move(cube)), is_scanned_(info().height) {}

CountsView ClipDetector::rows(IndexRange range, Buffer& buffer) {
  const CountsView counts = cube_->rows(range, buffer);
  for (size_t row = range.begin; row < range.end; ++row) {
    if (!is_scanned_[row]) scan(row, counts.slice((row - range.begin) * info().width, info().width));
    is_scanned_[row] = true;
  }
  return counts;
}

void ClipDetector::scan(size_t row, CountsView counts) {
  const double largest = largest_count(counts);
  if (largest < ceiling_) return;
  if (largest > ceiling_) {
    ceiling_ = largest;
    pixels_.clear();
    widest_top_ = 0;
  }
  counts.visit([&]<class Sample>(const Sample* samples) {
    for (size_t x = 0; x < counts.pixels; ++x, samples += counts.bins) {
      const auto bins = static_cast<size_t>(std::count(samples, samples + counts.bins, static_cast<Sample>(ceiling_)));
      if (bins > 0) pixels_.push_back(row * counts.pixels + x);
      widest_top_ = std::max(widest_top_, bins);
    }
  });
}

std::vector<size_t> ClipDetector::clipped_pixels() const {
  // Chance makes a few bins equal, but hardly at the very count that fills a counter.
  const bool fills_bits = ceiling_ < 1e18 && std::has_single_bit(static_cast<uint64_t>(ceiling_) + 1);
  const size_t telling_bins = ceiling_ == 65535 ? 1 : fills_bits ? 2 : 5;
  return widest_top_ >= telling_bins ? pixels_ : std::vector<size_t>();
}

}  // namespace annflim
