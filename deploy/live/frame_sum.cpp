#include "deploy/live/frame_sum.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "deploy/core/error.h"

namespace annflim {
namespace {

template <class Visit>
decltype(auto) with_samples(MemoryCube& cube, Visit visit) {
  if (cube.info().type == SampleType::kUint16) return visit(cube.data<uint16_t>());
  if (cube.info().type == SampleType::kUint32) return visit(cube.data<uint32_t>());
  return visit(cube.data<float>());
}

/// Adds a frame's cells from `first` on. Returns the index of the one that would overflow, or their number.
template <class Sample>
size_t add_cells(const Frame& frame, size_t first, Sample* sums) {
  constexpr Sample kMost = std::numeric_limits<Sample>::max();
  const bool are_photons = frame.counts.empty();
  for (size_t index = first; index < frame.cells.size(); ++index) {
    Sample& sum = sums[frame.cells[index]];
    if (are_photons ? sum == kMost : sum + frame.counts[index] > kMost) return index;
    sum += are_photons ? Sample{1} : static_cast<Sample>(frame.counts[index]);
  }
  return frame.cells.size();
}

}  // namespace

Frame Frame::of(Cube& cube) {
  Frame frame{cube.info()};
  cube.for_each_band([&](IndexRange rows, CountsView band) {
    band.visit([&](const auto* samples) {
      for (size_t cell = 0; cell < band.pixels * band.bins; ++cell) {
        if (samples[cell] == 0) continue;
        frame.cells.push_back(static_cast<uint32_t>(rows.begin * frame.info.width * band.bins + cell));
        frame.counts.push_back(samples[cell]);
      }
    });
  });
  return frame;
}

double Frame::photons() const {
  return counts.empty() ? static_cast<double>(cells.size()) : std::reduce(counts.begin(), counts.end());
}

void FrameSum::widen(SampleType type) {
  info_.type = type;
  auto wider = std::make_unique<MemoryCube>(info_);
  if (cube_) {
    with_samples(*cube_, [&](const auto* from) {
      with_samples(*wider, [&](auto* to) { std::copy_n(from, info_.pixels() * info_.bins, to); });
    });
  }
  cube_ = std::move(wider);
}

void FrameSum::remove_oldest() {
  const Frame oldest = std::move(held_.front());
  held_.pop_front();
  info_.frames -= oldest.info.frames;
  with_samples(*cube_, [&]<class Sample>(Sample* sums) {
    if constexpr (std::is_integral_v<Sample>) {
      for (size_t index = 0; index < oldest.cells.size(); ++index)
        sums[oldest.cells[index]] -= oldest.counts.empty() ? Sample{1} : static_cast<Sample>(oldest.counts[index]);
    } else {
      // Subtracting would leave rounding errors behind.
      std::fill_n(sums, info_.pixels() * info_.bins, 0.0F);
      for (const Frame& frame : held_) add_cells(frame, 0, sums);
    }
  });
}

void FrameSum::add(Frame frame) {
  if (!cube_) {
    info_ = frame.info;
    info_.frames = 0;
    widen(SampleType::kUint16);
  }
  if (frame.info.type == SampleType::kFloat && info_.type != SampleType::kFloat) widen(SampleType::kFloat);
  if (most_frames_ > 0 && held_.size() == most_frames_) remove_oldest();

  size_t added = 0;
  while ((added = with_samples(*cube_, [&](auto* sums) { return add_cells(frame, added, sums); })) < frame.cells.size()) {
    if (info_.type != SampleType::kUint16) bad_data("one bin has more photons than the limit of 32 bits");
    widen(SampleType::kUint32);
  }
  info_.frames += frame.info.frames;
  info_.pulses_per_pixel = frame.info.pulses_per_pixel;
  if (info_.pulses_per_pixel) *info_.pulses_per_pixel *= static_cast<double>(info_.frames) / static_cast<double>(frame.info.frames);
  if (most_frames_ > 0) held_.push_back(std::move(frame));
}

}  // namespace annflim
